import { TrvsError } from '../../core/errors.js';
import { CONTROLS } from './controls.js';
import { HANDSHAKE_FAULTS } from './handshake-faults.js';
import { HEALTHY } from './healthy.js';
import { LOGIN_FAULTS, LOGIN_HEALTHY, LOGIN_ODDITIES } from './login.js';
import { OAUTH_FAULTS, OAUTH_HEALTHY, OAUTH_ODDITIES } from './oauth.js';
import { ODDITIES } from './oddities.js';
import { OFFERS_FAULTS, OFFERS_HEALTHY, OFFERS_ODDITIES } from './offers.js';
import { CALL_FAULTS, LIST_FAULTS } from './operation-faults.js';
import type { Control, Group, Row, Trial } from './row.js';
import { SCHEMA_FAULTS, SCHEMA_ODDITIES } from './schemas.js';
import { STATELESS_FAULTS, STATELESS_HEALTHY, STATELESS_ODDITIES } from './stateless.js';
import { STDIO_FAULTS, STDIO_HEALTHY, STDIO_ODDITIES } from './stdio.js';

function grouped(group: Group, ...sections: (Trial | Control)[][]): Row[] {
  return sections.flat().map((row) => ({ ...row, group }));
}

/** The flight card: every row, in the order of the report. */
export const CARD: Row[] = [
  ...grouped(
    'healthy',
    HEALTHY,
    OFFERS_HEALTHY,
    STATELESS_HEALTHY,
    STDIO_HEALTHY,
    OAUTH_HEALTHY,
    LOGIN_HEALTHY,
  ),
  ...grouped(
    'fault',
    HANDSHAKE_FAULTS,
    LIST_FAULTS,
    CALL_FAULTS,
    SCHEMA_FAULTS,
    OFFERS_FAULTS,
    STATELESS_FAULTS,
    STDIO_FAULTS,
    OAUTH_FAULTS,
    LOGIN_FAULTS,
  ),
  ...grouped(
    'oddity',
    ODDITIES,
    SCHEMA_ODDITIES,
    OFFERS_ODDITIES,
    STATELESS_ODDITIES,
    STDIO_ODDITIES,
    OAUTH_ODDITIES,
    LOGIN_ODDITIES,
  ),
  ...grouped('control', CONTROLS),
];

/** The rows that a row's name, a group's name or a prefix ending in `*` stands for. */
function rowsNamed(pattern: string): Row[] {
  const rows = CARD.filter(({ name, group }) =>
    pattern.endsWith('*') ? name.startsWith(pattern.slice(0, -1)) : pattern === name || pattern === group,
  );
  if (rows.length > 0) return rows;
  const problem = `No row is named "${pattern}". \`trvs tunnel list\` shows the rows and their groups.`;
  throw new TrvsError('TUNNEL_ROW_UNKNOWN', problem, { pattern });
}

function rowsNamedIn(lists: string[]): Row[] {
  return lists.flatMap((list) => list.split(',')).flatMap((pattern) => rowsNamed(pattern.trim()));
}

export function selectRows({ only, skip = [] }: { only?: string[]; skip?: string[] }): Row[] {
  const wanted = only ? rowsNamedIn(only) : CARD;
  const unwanted = rowsNamedIn(skip);
  return CARD.filter((row) => wanted.includes(row) && !unwanted.includes(row));
}
