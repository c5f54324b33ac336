import { keepEnds, printableLine } from '../../core/text.js';
import type { Exchange } from './settings.js';

/** One line about an exchange. `twistName` is what to call the twist when it gave the reply. */
export function narrate(exchange: Exchange, twistName?: string): string {
  const { verb, subject, tool, step, cursor, status, refusal, struck } = exchange;
  const asked = [verb, subject, tool ?? step, cursor !== undefined && `cursor=${JSON.stringify(cursor)}`];
  const answered = [status, refusal && `refused: ${refusal}`, struck && twistName && `[${twistName}]`];
  const [request, reply] = [asked, answered].map((words) => words.filter(Boolean).join(' '));
  return printableLine(`${keepEnds(request as string, 120)} -> ${reply || 'ok'}`);
}
