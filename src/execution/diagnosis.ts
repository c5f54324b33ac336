import { codeOf, messageOf, type TrvsError } from '../core/errors.js';
import { formatSize } from '../core/sizes.js';
import type { Host } from '../toolchain/host/host.js';
import { GET_SKOPEO } from '../toolchain/image/registry.js';
import { type Controller, delegation } from './bubblewrap/control-group.js';
import { findBubblewrap } from './bubblewrap/host.js';
import { SANDBOX_OWNER } from './bubblewrap/privileges.js';
import { DEFAULT_LIMITS, openSandbox } from './sandbox.js';

export interface Check {
  name: string;
  /** `fail` stops trvs from scoring; `absent` matters only to some work. */
  state: 'ok' | 'absent' | 'fail';
  found: string;
  remedy?: string;
}

const WITHOUT_GIT = 'Install it to use add, mine, import, and git in interactive episodes.';

async function checkSandbox(): Promise<Check> {
  try {
    await (await openSandbox()).close();
    const user = SANDBOX_OWNER === undefined ? 'this user' : `user ${SANDBOX_OWNER}`;
    const found = `bubblewrap ${findBubblewrap().version} ran a trial command on an overlay, as ${user}`;
    return { name: 'sandbox', state: 'ok', found };
  } catch (error) {
    if (codeOf(error) === 'SANDBOX_UNAVAILABLE') {
      const { problem, remedy } = (error as TrvsError).detail;
      return { name: 'sandbox', state: 'fail', found: String(problem), remedy: String(remedy) };
    }
    const remedy = 'Point XDG_CACHE_HOME and TMPDIR at folders that this user can write to.';
    return { name: 'sandbox', state: 'fail', found: messageOf(error), remedy };
  }
}

const MEANS: Record<Controller, { name: string; held: string; otherwise: string }> = {
  memory: {
    name: 'memory',
    held: 'caps each run, and shows when the kernel kills one of its processes',
    otherwise:
      'a watchdog counts it ten times a second, and a run that fails across any kill for memory is made again',
  },
  cpu: {
    name: 'cpu',
    held: 'gives each run an equal share',
    otherwise: 'runs compete freely, and one that fails while it is starved is made again, alone',
  },
  pids: {
    name: 'forks',
    held: "caps each run's processes, and shows a refused fork",
    otherwise:
      'a watchdog and RLIMIT_NPROC cap each run, and one that fails while the user has none left is made again, alone',
  },
};

function remedyForGroups(version: 1 | 2): string {
  if (version === 1) return 'Control groups of version 1 are for root alone, outside a container.';
  const scope = `systemd-run ${SANDBOX_OWNER === undefined ? '--user ' : ''}--scope -p Delegate=yes`;
  return `For hard limits, start trvs under ${scope}, or as a service with Delegate=yes (deploy/systemd/trvs.service).`;
}

function describeLimits(): Check[] {
  const { memory, processes, output, disk } = DEFAULT_LIMITS;
  const defaults = `memory ${formatSize(memory)}, ${processes} processes, output ${formatSize(output)}, disk ${formatSize(disk)}`;
  const { version, parents } = delegation();
  const means = Object.entries(MEANS).map(
    ([controller, { name, held, otherwise }]): Check =>
      parents[controller as Controller]
        ? { name, state: 'ok', found: `a control group of version ${version} ${held}` }
        : { name, state: 'ok', found: `no control group: ${otherwise}` },
  );
  const remedy = parents.memory ? undefined : remedyForGroups(version);
  return [{ name: 'limits', state: 'ok', found: `by default ${defaults}`, remedy }, ...means];
}

function checkProgram(host: Host, name: string, remedy: string): Check {
  const found = host.find(name);
  return found ? { name, state: 'ok', found } : { name, state: 'absent', found: 'not on PATH', remedy };
}

/** What this host offers to trvs, found by trying it. */
export async function diagnoseHost(host: Host): Promise<Check[]> {
  const sandbox = await checkSandbox();
  return [
    sandbox,
    ...(sandbox.state === 'ok' ? describeLimits() : []),
    ...host.kinds.map(({ interpreter, whenAbsent }) => checkProgram(host, interpreter, whenAbsent)),
    checkProgram(host, 'git', WITHOUT_GIT),
    checkProgram(host, 'skopeo', GET_SKOPEO),
  ];
}
