import ignore, { type Ignore } from 'ignore';
import { decodeText } from '../core/text.js';
import type { Workspace } from '../execution/workspace.js';
import type { Task } from '../task/task.js';
import { ancestorsOf, type Change, isWithin } from '../tree/files.js';
import { writePatch } from '../tree/patch/write.js';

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

/** An agent's edits, without caches and build litter. There are none when they are too many to hold. */
export async function workspaceChanges(task: Task, workspace: Pick<Workspace, 'changes'>): Promise<Change[]> {
  const isLitter = litterRule(task);
  const isDependency = (path: string): boolean =>
    task.document.dependency_paths.some((folder) => isWithin(path, folder));
  return (await workspace.changes((path) => isDependency(path) || isLitter(path))) ?? [];
}

/** Those edits as a patch, which is null when there are none. */
export async function workspacePatch(
  task: Task,
  workspace: Pick<Workspace, 'changes'>,
): Promise<{ patch: Buffer | null; paths: string[] }> {
  const changes = await workspaceChanges(task, workspace);
  return {
    patch: changes.length > 0 ? Buffer.from(writePatch(changes, task.subject)) : null,
    paths: changes.map(({ path }) => path),
  };
}
