import { codeOf, messageOf, type TrvsError } from '../core/errors.js';
import { formatSize } from '../core/sizes.js';
import type { Host } from '../toolchain/host/host.js';
import { writableGroups } from './bubblewrap/control-group.js';
import { findBubblewrap } from './bubblewrap/host.js';
import { SANDBOX_OWNER } from './bubblewrap/layout.js';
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

function describeLimits(): Check {
  const { memory, processes, output, disk } = DEFAULT_LIMITS;
  const guard = writableGroups().memory
    ? 'a watchdog and a control group'
    : 'a watchdog and per-process limits';
  const defaults = `memory ${formatSize(memory)}, ${processes} processes, output ${formatSize(output)}, disk ${formatSize(disk)}`;
  return { name: 'limits', state: 'ok', found: `by default ${defaults}; memory is held by ${guard}` };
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
    ...(sandbox.state === 'ok' ? [describeLimits()] : []),
    ...host.kinds.map(({ interpreter, whenAbsent }) => checkProgram(host, interpreter, whenAbsent)),
    checkProgram(host, 'git', WITHOUT_GIT),
  ];
}
