import { stripVTControlCharacters } from 'node:util';
import { KiB } from '../../core/sizes.js';
import { keepEnds } from '../../core/text.js';
import { transcriptSchema } from '../../scoring/transcript.js';
import { clipLine } from './changes.js';

const MAX_TEXT_CHARACTERS = 8 * KiB;
const MAX_STEPS = 1000;

export interface StepAccount {
  tool: string;
  /** The command, or the file. */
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

function textOf(value: string | number): string {
  return keepEnds(String(value), MAX_TEXT_CHARACTERS);
}

export function accountOfTranscript(file: Buffer): TranscriptAccount {
  const { steps } = transcriptSchema.parse(JSON.parse(file.toString()));
  const accounts = steps.slice(0, MAX_STEPS).map((step): StepAccount => {
    const { command, path, ...others } = step.arguments;
    return {
      tool: clipLine(step.tool),
      subject: textOf(command ?? path ?? ''),
      inputs: Object.entries(others).map(([name, value]) => ({ name, text: textOf(value) })),
      result: stripVTControlCharacters(textOf(step.result)),
      is_error: step.is_error,
    };
  });
  return { steps: accounts, steps_left_out: steps.length - accounts.length };
}
