import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { TrvsError } from '../../core/errors.js';
import { findProgram, pathFolders } from '../../toolchain/host/programs.js';

const WAY_ROUND = 'Where the candidates are your own, --sandbox none runs them with no sandbox.';

export interface Bubblewrap {
  program: string;
  version: string;
  /** From 0.11 it mounts an overlay itself, which saves two processes a run. */
  mountsOverlays: boolean;
}

export function sandboxUnavailable(problem: string, remedy: string): TrvsError {
  return new TrvsError('SANDBOX_UNAVAILABLE', `${problem} ${remedy} ${WAY_ROUND}`, { problem, remedy });
}

/** What to do when bubblewrap is there and cannot start. */
export function remedyForNamespaces(): string {
  const setting = (name: string): string | undefined => {
    const file = `/proc/sys/${name.replace('.', '/')}`;
    return fs.existsSync(file) ? fs.readFileSync(file, 'utf8').trim() : undefined;
  };
  const needed = [
    ['kernel.apparmor_restrict_unprivileged_userns', '1', '0'],
    ['kernel.unprivileged_userns_clone', '0', '1'],
    ['user.max_user_namespaces', '0', '15000'],
  ].find(([name, blocking]) => setting(name as string) === blocking);
  if (needed) return `Allow user namespaces: sudo sysctl -w ${needed[0]}=${needed[2]}.`;
  return 'It needs Linux 5.11 or later, util-linux, and user namespaces; a container must be allowed to make them (docker run --privileged).';
}

export function findBubblewrap(): Bubblewrap {
  if (process.platform !== 'linux')
    throw sandboxUnavailable('The sandbox needs Linux.', 'Use a Linux machine or virtual machine.');
  const install =
    'Install bubblewrap 0.8 or later: sudo apt-get install bubblewrap, or sudo dnf install bubblewrap.';
  const found = findProgram('bwrap', pathFolders());
  if (!found) throw sandboxUnavailable('bubblewrap (bwrap) is not on PATH.', install);
  const program = fs.realpathSync(found);
  let banner = '';
  try {
    banner = execFileSync(program, ['--version'], { encoding: 'utf8', stdio: 'pipe' });
  } catch {
    // Reported below, as a program without a version.
  }
  const [version = 'of an unknown version', major = 0, minor = 0] = /(\d+)\.(\d+)\S*/.exec(banner) ?? [];
  const release = Number(major) * 100 + Number(minor);
  if (release < 8) throw sandboxUnavailable(`bubblewrap ${version} cannot set every limit.`, install);
  return { program, version, mountsOverlays: release >= 11 };
}

/** Descriptors that this process inherited and would pass on to a child. */
export function inheritedDescriptors(): number[] {
  const CLOSE_ON_EXEC = 0o2000000;
  return fs
    .readdirSync('/proc/self/fdinfo')
    .map(Number)
    .filter((descriptor) => {
      try {
        const flags = /^flags:\s+(\d+)/m.exec(fs.readFileSync(`/proc/self/fdinfo/${descriptor}`, 'utf8'));
        return descriptor > 2 && !(Number.parseInt(flags?.[1] ?? '0', 8) & CLOSE_ON_EXEC);
      } catch {
        // It was closed after the listing.
        return false;
      }
    });
}
