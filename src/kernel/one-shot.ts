import * as z from 'zod';
import { TrvsError } from '../core/errors.js';
import { SUBSTRATE_PROFILES } from '../package/format.js';
import { findingSchema, SUBMISSION_RUNNER, submittedRun, wellFormedText } from '../scoring/candidate.js';
import { weighsFindings } from '../task/rubric.js';
import { briefOf, EXAMPLE_FINDING, EXAMPLE_PATCH, fenced, SOURCE_BUDGET } from './brief.js';
import type { Substrate, Tool } from './substrate.js';
import { assertObject, inputSchemaOf, readToolInput } from './tool-input.js';

export const SUBMISSION_VERSION = 'traaviis.remote-submission.v1';

const submissionSchema = z.strictObject({
  submission_version: z.literal(SUBMISSION_VERSION),
  finding: findingSchema.nullable().describe('What was wrong, with quotes of the unpatched files; or null.'),
  patch: wellFormedText.nullable().describe('A unified diff against the repository; or null.'),
});

const submitCandidate: Tool = {
  name: 'submit_candidate',
  description:
    'Submit a patch, and a finding if the task asks for one. It is scored once, and the episode ends.',
  input_schema: inputSchemaOf(submissionSchema),
  read(input) {
    assertObject(input);
    // Another version may have other keys, so its keys are not judged by this one's.
    if (input.submission_version !== SUBMISSION_VERSION) {
      throw new TrvsError('KERNEL_ARGUMENTS_VERSION', `submission_version must be "${SUBMISSION_VERSION}".`, {
        expected: SUBMISSION_VERSION,
      });
    }
    const { patch, finding } = readToolInput(submissionSchema, input);
    return { kind: 'finalize', run: submittedRun(patch === null ? null : Buffer.from(patch), finding) };
  },
};

export const oneShot: Substrate = {
  profile: SUBSTRATE_PROFILES['one-shot'],
  runner: SUBMISSION_RUNNER,
  tools: [submitCandidate],
  prompt(task) {
    const finding = weighsFindings(task.document.rubric) ? EXAMPLE_FINDING : null;
    const example = JSON.stringify(
      { submission_version: SUBMISSION_VERSION, finding, patch: EXAMPLE_PATCH },
      null,
      2,
    );
    const how =
      'Write your fix as a unified diff, and call `submit_candidate` once, with arguments like these:';
    return `${briefOf(task, SOURCE_BUDGET)}\n\n# Answer\n\n${how}\n\n${fenced(example, 'json')}\n`;
  },
};
