import { posix } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { MiB } from '../core/sizes.js';
import { decodeText } from '../core/text.js';
import type { Workspace } from '../execution/workspace.js';
import { LITTER_EVENT, type TraceEvent } from '../scoring/candidate.js';
import { mention } from '../scoring/verdict.js';
import type { Task } from '../task/task.js';
import { ancestorsOf, type Change, isWithin } from '../tree/files.js';
import { writePatch } from '../tree/patch/write.js';

/** A new file above this size would not leave a patch room for the fix. */
const MAX_NEW_FILE_BYTES = 4 * MiB;

/** Like git, it leaves out only new files, and goes by the subject's ignore files and not the agent's. */
function litterRule({ subject, document }: Task): (path: string) => boolean {
  const rules = new Map<string, Ignore>();
  const ruleIn = (prefix: string): Ignore => {
    let rule = rules.get(prefix);
    if (!rule) {
      const own = subject.read(`${prefix}.gitignore`);
      rule = ignore({ ignorecase: false, allowRelativePaths: true })
        .add(prefix === '' ? document.litter : [])
        .add(own ? decodeText(own.bytes) : '');
      rules.set(prefix, rule);
    }
    return rule;
  };
  return (path) => {
    const name = path.replace(/\/$/, '');
    if (path === name ? subject.modeOf(name) : subject.countUnder(name) > 0) return false;
    const prefixes = ['', ...ancestorsOf(name).map((folder) => `${folder}/`)];
    const verdicts = prefixes.map((prefix) => ruleIn(prefix).test(path.slice(prefix.length)));
    return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
  };
}

/** An agent's edits, and the litter among them that no pattern names. There are no edits when they are too many to hold. */
async function editsIn(
  task: Task,
  workspace: Pick<Workspace, 'changes'>,
): Promise<{ changes: Change[]; litter: string[] }> {
  const { subject, document } = task;
  const isLitter = litterRule(task);
  const isIgnored = (path: string): boolean =>
    document.dependency_paths.some((folder) => isWithin(path, folder)) || isLitter(path);
  const litter = new Set<string>();
  // A first walk reads no file. It looks for marks, such as that of a virtualenv, which may hold too much to read.
  await workspace.changes((path) => {
    const folder = posix.dirname(path);
    const isMark = document.litter_marks.includes(posix.basename(path));
    if (isMark && folder !== '.' && subject.countUnder(folder) === 0) litter.add(`${folder}/`);
    return !path.endsWith('/') || litter.has(`${folder}/`) || isIgnored(path);
  });
  const changes = await workspace.changes((path, size = 0) => {
    if (size > MAX_NEW_FILE_BYTES && !subject.modeOf(path)) litter.add(path);
    return litter.has(path) || isIgnored(path);
  });
  const isOutermost = (path: string): boolean =>
    !ancestorsOf(path.slice(0, -1)).some((one) => litter.has(`${one}/`));
  return { changes: changes ?? [], litter: [...litter].filter(isOutermost).sort() };
}

export async function workspaceChanges(task: Task, workspace: Pick<Workspace, 'changes'>): Promise<Change[]> {
  return (await editsIn(task, workspace)).changes;
}

export interface WorkspacePatch {
  /** Null when there are no edits. */
  patch: Buffer | null;
  /** What the trace is to say of the litter. */
  events: TraceEvent[];
}

export async function workspacePatch(
  task: Task,
  workspace: Pick<Workspace, 'changes'>,
): Promise<WorkspacePatch> {
  const { changes, litter } = await editsIn(task, workspace);
  return {
    patch: changes.length > 0 ? Buffer.from(writePatch(changes, task.subject)) : null,
    events: litter.length > 0 ? [{ event: LITTER_EVENT, paths: mention(litter) }] : [],
  };
}
