import fs from 'node:fs';
import { TrvsError } from '../core/errors.js';
import { CARD } from './card/card.js';
import type { Row } from './card/row.js';
import { narrate } from './server/narration.js';
import type { Era, Observer, ServerSettings } from './server/settings.js';

export interface ServeOptions {
  fault?: string;
  era?: Era;
  sse?: boolean;
  /** False with `--no-session`. */
  session?: boolean;
  token?: string;
  stdio?: boolean;
  port?: number;
  log?: string;
}

export function faultNamed(name: string): Row {
  const row = CARD.find((candidate) => candidate.name === name);
  if (row?.server && ['fault', 'oddity'].includes(row.group)) return row;
  const problem = row
    ? `The row "${name}" has no fault or oddity in its server`
    : `No fault is named "${name}"`;
  throw new TrvsError(
    'TUNNEL_ROW_UNKNOWN',
    `${problem}. \`trvs tunnel list --only fault,oddity\` shows the names.`,
    { name },
  );
}

/** The flag that would keep the server from doing what the rest of the command asks. */
function conflict(options: ServeOptions, needs: ServerSettings | undefined): string | undefined {
  const { era, sse, session, token, stdio, port } = options;
  if (needs?.era && era && needs.era !== era) return `--era ${era}`;
  if (needs?.session && session === false) return '--no-session';
  if (needs?.oauth && token !== undefined) return '--token';
  if (needs && !needs.stdio && stdio) return '--stdio';
  if (!(stdio || needs?.stdio)) return undefined;
  const httpFlags = { '--sse': sse, '--no-session': session === false, '--token': token, '--port': port };
  return Object.entries(httpFlags).find(([, value]) => value)?.[0];
}

/** The server that the flags and the fault ask for together. */
export function settingsFor(options: ServeOptions): ServerSettings {
  const { fault, era = 'legacy', sse, session, token, stdio } = options;
  const needs = fault === undefined ? undefined : faultNamed(fault).server;
  const flag = conflict(options, needs);
  if (flag) {
    const other = fault === undefined ? '--stdio' : `--fault ${fault}`;
    throw new TrvsError(
      'TUNNEL_OPTIONS_CONFLICT',
      `${flag} does not go with ${other}. Leave one of them out.`,
    );
  }
  return { era, sse, session, token, stdio, ...needs };
}

/** Tells of each exchange, and appends it to the log before the client can see the reply. */
export function observerFor({ fault, log }: ServeOptions, tell: (line: string) => void): Observer {
  const descriptor = log === undefined ? undefined : fs.openSync(log, 'a');
  return (exchange) => {
    if (descriptor !== undefined) fs.writeSync(descriptor, `${JSON.stringify(exchange)}\n`);
    tell(narrate(exchange, fault));
  };
}
