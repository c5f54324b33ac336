import { execFileSync } from 'node:child_process';

/** The processes that one started, directly or not, parents first. */
export function descendantsOf(pid: number): number[] {
  const lines = execFileSync('ps', ['-e', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n');
  const all = lines.map((line) => line.trim().split(/\s+/).map(Number));
  const family = [pid];
  for (const member of family)
    family.push(...all.filter(([, parent]) => parent === member).map(([child]) => child));
  return family.slice(1);
}
