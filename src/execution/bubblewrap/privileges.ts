// What this process may do on its host, and so how a launcher has to be started.
import fs from 'node:fs';

const CAPABILITIES = {
  CHOWN: 0,
  DAC_OVERRIDE: 1,
  FOWNER: 3,
  SETGID: 6,
  SETUID: 7,
  SYS_PTRACE: 19,
  SYS_ADMIN: 21,
};

/** Started by root, tests would be root on the host, with no process limit. They run as nobody instead. */
export const SANDBOX_OWNER = process.getuid?.() === 0 ? 65534 : undefined;

export function hasCapabilities(...names: (keyof typeof CAPABILITIES)[]): boolean {
  const held = BigInt(
    `0x${/^CapEff:\s+(\w+)/m.exec(fs.readFileSync('/proc/self/status', 'utf8'))?.[1] ?? 0}`,
  );
  return names.every((name) => (held >> BigInt(CAPABILITIES[name])) & 1n);
}

/** Whether root can hand files and processes to another user. It cannot without capabilities, or as the only user. */
export function canDropRoot(): boolean {
  const ranges = fs.readFileSync('/proc/self/uid_map', 'utf8').trim().split('\n');
  const hasOwner = ranges.some((range) => {
    const [first = 0, , count = 0] = range.trim().split(/\s+/).map(Number);
    return first <= Number(SANDBOX_OWNER) && Number(SANDBOX_OWNER) < first + count;
  });
  return hasOwner && hasCapabilities('CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'SETGID', 'SETUID');
}

/** A container's runtime covers parts of /proc, and the kernel then lets no user namespace mount one of its own. */
export function isProcMasked(): boolean {
  return / \/proc\/(?!sys\/fs\/binfmt_misc |fs\/nfsd )\S+ /.test(
    fs.readFileSync('/proc/self/mountinfo', 'utf8'),
  );
}

export interface Entry {
  /** Words that go before bubblewrap's. */
  words: string[];
  /** Then the process prints a line and waits for one, and meanwhile needs `mapOwners`. */
  needsOwners: boolean;
}

/**
 * An ordinary user's bubblewrap makes its own user namespace. Root's makes none, so a root that lacks the rights to
 * mount and to reach into the launcher, as in a container, first makes one in which it has them.
 */
export function launcherEntry(): Entry {
  if (SANDBOX_OWNER === undefined) return { words: [], needsOwners: false };
  const ownProc = hasCapabilities('SYS_ADMIN') && isProcMasked() ? ['unshare', '--mount-proc'] : [];
  if (hasCapabilities('SYS_ADMIN', 'SYS_PTRACE')) return { words: ownProc, needsOwners: false };
  const ownUsers = ['unshare', '-U', 'sh', '-c', 'echo exit 0; read -r _; exec "$@"', 'sh'];
  return { words: [...ownProc, ...ownUsers], needsOwners: true };
}

/** Gives a new user namespace root, who mounts, and the owner, who runs the tests. */
export function mapOwners(pid: number): void {
  for (const map of ['uid_map', 'gid_map'])
    fs.writeFileSync(`/proc/${pid}/${map}`, `0 0 1\n${SANDBOX_OWNER} ${SANDBOX_OWNER} 1\n`);
}
