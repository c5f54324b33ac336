// The built-in agent for a model that cannot call tools: one prompt, and one reply that holds a diff.
import { type Finding, type RunResult, submittedRun } from '../../scoring/candidate.js';
import { parseFinding } from '../finding.js';
import type { Chat } from './chat.js';
import { assistantMessage } from './tool-loop.js';

const DIFF_RUNNER = 'traaviis.diff-reply.v1';

/** The last block of JSON, if that is a finding. */
function findingIn(reply: string): Finding | null {
  const start = reply.lastIndexOf('```json');
  try {
    return start === -1
      ? null
      : parseFinding(reply.slice(start + '```json'.length).split(/^```/m)[0] as string);
  } catch {
    return null;
  }
}

export async function askForDiff(chat: Chat, prompt: string): Promise<RunResult> {
  const runOf = (reply: string): RunResult => ({
    ...submittedRun(reply.trim() ? Buffer.from(reply) : null, findingIn(reply)),
    runnerProfile: DIFF_RUNNER,
  });
  chat.add({ role: 'user', content: prompt });
  const answer = await chat.ask();
  if ('ending' in answer) return chat.conclude(runOf(''), answer.ending);
  chat.add(assistantMessage(answer.reply));
  return chat.conclude(runOf(answer.reply.content), 'submitted');
}
