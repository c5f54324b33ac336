// POST /call: one tool call, answered as a stream that a client may ask for any number of times.
import { randomUUID } from 'node:crypto';
import type { FastifyReply } from 'fastify';
import * as z from 'zod';
import { type ErrorCode, TrvsError } from '../../core/errors.js';
import type { Adapter } from '../adapter.js';
import { statusOf } from '../faults.js';
import type { AcceptedCall, ClientSession } from '../sessions.js';
import type { ToolOutput } from '../tool-output.js';
import { endStreamWith, frame, openStream, resultFrames } from './event-stream.js';
import { withFindingFilledIn } from './optional-finding.js';

export const callSchema = z.strictObject({
  name: z.string(),
  input: z.unknown().optional().meta({ toolArguments: true }),
  task_id: z.string().nullish().describe('The id of an earlier call, to get its answer.'),
});

/** The refusals that a model is shown, as a failed tool call. */
const REASONS: Partial<Record<ErrorCode, string>> = {
  ORS_TOOL_UNKNOWN: 'not_found',
  ORS_SUBMISSION_MALFORMED: 'bad_input_shape',
  ORS_SUBMISSION_VERSION: 'input_validation',
  ORS_SUBMISSION_FIELD: 'input_validation',
  ORS_SUBMISSION_TYPE: 'input_validation',
  ORS_SESSION_BUSY: 'episode_finished',
  ORS_SESSION_FINISHED: 'episode_finished',
};

/** Some clients need `detail` in every block. */
export function textBlock(text: string): object {
  return { type: 'text', text, detail: null };
}

function outputFrames(output: ToolOutput): string {
  const blocks = output.blocks.map(({ text }) => textBlock(text));
  return resultFrames({ ok: true, output: { ...output, blocks } });
}

function errorFrames({ code, message }: TrvsError): string {
  const [reason, error] = [REASONS[code], `${code}: ${message}`];
  return reason ? resultFrames({ ok: false, error, reason }) : frame('error', error);
}

function follow(call: AcceptedCall, reply: FastifyReply): Promise<void> {
  const stream = openStream(reply);
  stream.write(frame('task_id', call.key as string));
  return endStreamWith(stream, call.output.then(outputFrames, errorFrames), () => {
    call.delivered = true;
  });
}

export async function answerCall(
  adapter: Adapter,
  session: ClientSession,
  { name, input = {}, task_id }: z.infer<typeof callSchema>,
  reply: FastifyReply,
): Promise<void> {
  if (task_id) {
    const call = session.calls?.find(({ key }) => key === task_id);
    return call ? follow(call, reply) : void openStream(reply).end(frame('error', 'unknown task_id'));
  }
  const key = randomUUID();
  try {
    const given = withFindingFilledIn(adapter.kernel, session.taskId, name, input);
    return follow(adapter.call(session, { tool: name, arguments: given, key, mayBeRetry: true }), reply);
  } catch (error) {
    // Overload and shutdown stay HTTP statuses, which clients retry.
    if (!(error instanceof TrvsError) || statusOf(error) >= 429) throw error;
    openStream(reply).end(frame('task_id', key) + errorFrames(error));
  }
}
