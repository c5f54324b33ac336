import fs from 'node:fs';

/** The state letter and the parent of a process, or nothing once it is gone. */
function statusOf(pid) {
  try {
    const [state, parent] = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
    return { pid, state, parent: Number(parent) };
  } catch {
    return undefined;
  }
}

export function isAlive(pid) {
  return (statusOf(pid)?.state ?? 'Z') !== 'Z';
}

export function descendantsOf(root) {
  const all = fs.readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && statusOf(Number(name))) || []);
  const family = [root];
  for (const member of family)
    family.push(...all.filter(({ parent }) => parent === member).map(({ pid }) => pid));
  return family.slice(1);
}
