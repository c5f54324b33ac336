import { KiB } from '../../core/sizes.js';
import { keepEnds } from '../../core/text.js';
import { transcriptSchema } from '../../scoring/transcript.js';
import { clipLine, clipOutput } from './text.js';

const MAX_TEXT_CHARACTERS = 8 * KiB;
const MAX_STEPS = 1000;

export interface StepAccount {
  tool: string;
  /** The command or the file, and the arguments that are numbers. */
  subject: string;
  /** The other arguments. */
  inputs: { name: string; text: string }[];
  result: string;
  is_error: boolean;
}

export interface TranscriptAccount {
  steps: StepAccount[];
  steps_left_out: number;
}

function textOf(value: string): string {
  return keepEnds(value, MAX_TEXT_CHARACTERS);
}

export function accountOfTranscript(file: Buffer): TranscriptAccount {
  const { steps } = transcriptSchema.parse(JSON.parse(file.toString()));
  const accounts = steps.slice(0, MAX_STEPS).map((step): StepAccount => {
    const { command, path, ...others } = step.arguments;
    // Stored in the order of the alphabet, which has the end before the start and the new before the old.
    const given = Object.entries(others).reverse();
    const numbers = given.flatMap(([name, value]) => (typeof value === 'number' ? `${name}=${value}` : []));
    return {
      tool: clipLine(step.tool),
      subject: textOf([command ?? path ?? '', ...numbers].join('  ')),
      inputs: given.flatMap(([name, value]) =>
        typeof value === 'string' ? { name: clipLine(name), text: textOf(value) } : [],
      ),
      result: clipOutput(step.result, MAX_TEXT_CHARACTERS),
      is_error: step.is_error,
    };
  });
  return { steps: accounts, steps_left_out: steps.length - accounts.length };
}
