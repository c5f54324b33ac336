// What an outside agent leaves in $TRVS_ARTIFACTS.
import type { Usage } from '../../scoring/candidate.js';
import { CONVERSATION_FILE, keptNameOf } from '../../scoring/kept-files.js';
import { mention } from '../../scoring/verdict.js';
import { parseConversation } from '../conversation.js';
import type { AgentVariables } from './secrets.js';

export interface Artifacts {
  /** By their names in the episode. */
  files: Record<string, Buffer>;
  /** What the agent's conversation says that it spent. */
  usage: Omit<Usage, 'seconds'>;
  problems: string[];
}

export function artifactsOf(collected: Map<string, Buffer | null>, variables: AgentVariables): Artifacts {
  const files: Artifacts['files'] = {};
  const leftOut: string[] = [];
  for (const [path, bytes] of collected) {
    const name = keptNameOf(variables.redact(path));
    if (name && bytes) files[name] = variables.redactBytes(bytes);
    else leftOut.push(path);
  }
  const problems =
    leftOut.length > 0 ? [`Not kept, being no regular file or past a limit: ${mention(leftOut)}.`] : [];
  const given = files[CONVERSATION_FILE];
  const conversation = given && parseConversation(given);
  if (given && !conversation)
    problems.push(`${CONVERSATION_FILE} was kept, but holds no list of chat messages.`);
  if (!conversation) return { files, usage: {}, problems };

  const { prompt_tokens, completion_tokens } = conversation.usage ?? {};
  const usage = {
    turns: conversation.messages.filter(({ role }) => role === 'assistant').length,
    ...(prompt_tokens !== undefined && { input_tokens: prompt_tokens }),
    ...(completion_tokens !== undefined && { output_tokens: completion_tokens }),
  };
  return { files, usage, problems };
}
