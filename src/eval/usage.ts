import { plural } from '../core/text.js';
import type { Usage } from '../scoring/candidate.js';

export function inSeconds(milliseconds: number): number {
  return Math.round(milliseconds) / 1000;
}

export function addUsage(total: Usage | null, more: Usage): Usage {
  const sum: Usage = { seconds: 0, ...total };
  for (const name of Object.keys(more) as (keyof Usage)[])
    sum[name] = Math.round(1000 * ((sum[name] ?? 0) + (more[name] ?? 0))) / 1000;
  return sum;
}

/** Such as "1,200 tokens in, 80 out, 3 turns, 4.1 s". */
export function usageText(usage: Usage): string {
  const { input_tokens, output_tokens, turns, malformed_calls, replies_without_call, retries } = usage;
  const count = (value = 0): string => value.toLocaleString('en-US');
  const waited =
    usage.model_seconds === undefined ? '' : ` (${usage.model_seconds.toFixed(1)} s for the model)`;
  return [
    (input_tokens ?? output_tokens) !== undefined &&
      `${count(input_tokens)} tokens in, ${count(output_tokens)} out`,
    turns && plural(turns, 'turn'),
    malformed_calls && plural(malformed_calls, 'malformed call'),
    replies_without_call && `${plural(replies_without_call, 'turn')} with no call`,
    retries && plural(retries, 'repeated request'),
    `${usage.seconds.toFixed(1)} s${waited}`,
  ]
    .filter(Boolean)
    .join(', ');
}
