import { messageOf } from '../core/errors.js';
import type { Access } from './access.js';
import { within } from './deadline.js';
import { Fault } from './fault.js';
import { isOurServer, recordCheck } from './ladder.js';
import { SchemaChecker } from './schema/checker.js';
import { type BrokenSchema, compileAll, describeBroken } from './schema/tool-schemas.js';
import { savedTargets, type Target } from './target.js';
import { type GateVerdict, type Visit, visit } from './visit.js';

// Each may be a process to start, and their time limits all run at once.
const MOST_AT_ONCE = 8;

type CheckVerdict = GateVerdict & { broken_schemas?: BrokenSchema[] };

export type CheckRow = CheckVerdict | { ok: false; server: string; unchecked: true; cause: string };

function visitAndCompile(target: Target, access: Access): Promise<Visit<BrokenSchema[]>> {
  const schemas = new SchemaChecker();
  schemas.start();
  const late = (): Fault =>
    new Fault('tool', `timed out after ${access.timeout} s compiling the tools' schemas`);
  return visit(target, access, ({ catalog }) =>
    within(access.timeout, compileAll(catalog.tools ?? [], schemas), late),
  ).finally(() => schemas.close());
}

/** Crosses gates 1 to 3, compiles each tool's schemas, and keeps the receipt for the ladder. */
export async function checkServer(
  target: Target,
  access: Access,
  independent = false,
): Promise<CheckVerdict> {
  const visited = await visitAndCompile(target, access);
  const verdict = { ...visited.verdict, broken_schemas: visited.value };
  for (const broken of visited.value ?? []) access.warn(describeBroken(broken));
  if (independent && isOurServer(verdict))
    access.warn('this server is part of trvs, so it earns no tier above 1');
  await recordCheck(verdict, independent).catch((error) =>
    access.warn(`the ladder's receipt was not saved: ${messageOf(error)}`),
  );
  return verdict;
}

/** Checks every saved server, live and side by side. */
export async function checkAll(access: Access): Promise<{ gold: boolean; rows: CheckRow[] }> {
  const { default: PQueue } = await import('p-queue');
  const queue = new PQueue({ concurrency: MOST_AT_ONCE });
  const rows = await queue.addAll(savedTargets().map((target) => () => checkRow(target, access)));
  return { gold: rows.length > 0 && rows.every((row) => row.ok), rows };
}

async function checkRow(target: Target, { trace, warn, ...given }: Access): Promise<CheckRow> {
  const unchecked = (cause: string): CheckRow => ({ ok: false, server: target.name, unchecked: true, cause });
  if (target.entry.disabled) return unchecked('it is saved as disabled; check it by name, or remove it');
  const named = (print: (line: string) => void) => (line: string) => print(`${target.name}: ${line}`);
  const access: Access = { ...given, tokens: 'own', warn: named(warn), trace: trace && named(trace) };
  return checkServer(target, access).catch((error) => unchecked(messageOf(error)));
}
