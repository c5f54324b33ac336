import { fileURLToPath } from 'node:url';
import { shellWord } from '../../src/core/text.js';
import { CARD } from '../../src/tunnel/card/card.js';

/** Generous, since tests run under load. */
export const timeout = 90;

export const NODE = shellWord(process.execPath);

export function careless(flaw) {
  const program = `${NODE} ${shellWord(fileURLToPath(new URL('clients/careless.mjs', import.meta.url)))}`;
  const check = `${program} ${flaw} {url} {timeout_ms}`;
  return { check, call: `${check} {tool} {args}` };
}

export function namesWith(status, { rows }) {
  return rows.filter((row) => row.status === status).map(({ name }) => name);
}

export function row(name) {
  return CARD.find((candidate) => candidate.name === name);
}
