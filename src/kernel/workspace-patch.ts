import ignore, { type Ignore } from 'ignore';
import { decodeText } from '../core/text.js';
import type { Workspace } from '../execution/workspace.js';
import type { Task } from '../scoring/task.js';
import { ancestorsOf, isWithin, type TreeView } from '../tree/files.js';
import { writePatch } from '../tree/patch/write.js';

/** What tools leave lying around, in the syntax of .gitignore. */
export const LITTER = [
  '__pycache__/',
  '*.py[co]',
  '.pytest_cache/',
  '.mypy_cache/',
  '.ruff_cache/',
  '.hypothesis/',
  '.tox/',
  '.venv/',
  '*.egg-info/',
  '.coverage',
  'node_modules/',
  '.nyc_output/',
  '.eslintcache',
  '*.tsbuildinfo',
  '.cache/',
  '*.orig',
  '*.rej',
  '*.swp',
  '.DS_Store',
  'nohup.out',
];

/** Like git, it leaves out only new files, and goes by the subject's ignore files and not the agent's. */
function litterRule(subject: TreeView): (path: string) => boolean {
  const rules = new Map<string, Ignore>();
  const ruleIn = (prefix: string): Ignore => {
    let rule = rules.get(prefix);
    if (!rule) {
      const own = subject.read(`${prefix}.gitignore`);
      rule = ignore({ ignorecase: false, allowRelativePaths: true })
        .add(prefix === '' ? LITTER : [])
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

/** An agent's edits as a patch, without caches and build litter. Null when there are none, or too many to hold. */
export async function workspacePatch(
  task: Task,
  workspace: Workspace,
): Promise<{ patch: Buffer | null; paths: string[] }> {
  const subject = task.subject.tree();
  const isLitter = litterRule(subject);
  const isDependency = (path: string): boolean =>
    task.document.dependencies.some((dependency) => isWithin(path, dependency.path));
  const changes = (await workspace.changes((path) => isDependency(path) || isLitter(path))) ?? [];
  return {
    patch: changes.length > 0 ? Buffer.from(writePatch(changes, subject)) : null,
    paths: changes.map(({ path }) => path),
  };
}
