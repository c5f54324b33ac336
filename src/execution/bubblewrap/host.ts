import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { TrvsError } from '../../core/errors.js';
import { findProgram, pathFolders } from '../../toolchain/host/programs.js';
import { canDropRoot, SANDBOX_OWNER } from './privileges.js';

const WAY_ROUND = 'Where the candidates are your own, --sandbox none runs them with no sandbox.';

const NEWER =
  "It needs 0.8 or later, which Ubuntu 22.04 and RHEL 9 do not ship. Take conda-forge's: micromamba create -p /opt/bubblewrap -c conda-forge bubblewrap, and put /opt/bubblewrap/bin first on PATH.";

export interface Bubblewrap {
  program: string;
  version: string;
  /** From 0.11 it mounts an overlay itself, which saves two processes a run. */
  mountsOverlays: boolean;
}

export function sandboxUnavailable(problem: string, remedy: string): TrvsError {
  return new TrvsError('SANDBOX_UNAVAILABLE', `${problem} ${remedy} ${WAY_ROUND}`, { problem, remedy });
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
  if (release < 8) throw sandboxUnavailable(`bubblewrap ${version} cannot set every limit.`, NEWER);
  if (SANDBOX_OWNER !== undefined && !canDropRoot())
    throw sandboxUnavailable(
      'This root cannot hand the tests to another user: it lacks capabilities, or is the only user here.',
      'Run trvs as an ordinary user, who needs none: docker run --user 1000, or runAsUser in Kubernetes.',
    );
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
