import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { codeOf } from '../../core/errors.js';
import { excerpt, Fault } from '../fault.js';
import type { Launch } from '../target.js';

const GRACE_MILLISECONDS = 500;

/** Signals the server's whole group: launchers such as npx leave the real server as a grandchild. */
function signalGroup(child: ChildProcessWithoutNullStreams, signal: NodeJS.Signals): void {
  try {
    if (child.pid) process.kill(-child.pid, signal);
  } catch {
    // The group has gone already.
  }
}

function spawnGroup(launch: Launch): ChildProcessWithoutNullStreams {
  const [program = '', ...args] = launch.command;
  // These are for HTTP servers, and no business of a local program's.
  const {
    MCP_BEARER_TOKEN: _token,
    MCP_TOKEN_FILE: _file,
    MCP_CLIENT_SECRET: _secret,
    ...inherited
  } = process.env;
  try {
    return spawn(program, args, { cwd: launch.cwd, env: { ...inherited, ...launch.env }, detached: true });
  } catch (error) {
    throw startFault(launch, error);
  }
}

export function startServer(launch: Launch): ChildProcessWithoutNullStreams {
  const child = spawnGroup(launch);
  child.stdin.on('error', () => {});
  return child;
}

export function startFault({ command: [program = ''], cwd = '.' }: Launch, error: unknown): Fault {
  const code = codeOf(error);
  let cause = code === 'ENOENT' ? 'command not found' : 'it cannot be run';
  if (!fs.existsSync(cwd)) cause = `its folder ${excerpt(cwd)} is missing`;
  return new Fault('process', `cannot start ${excerpt(program)}: ${cause} (${code})`);
}

/** Closes the server's input, then asks it to stop, then makes it. */
export async function stopServer(child: ChildProcessWithoutNullStreams): Promise<void> {
  const isOver = child.pid === undefined || child.exitCode !== null || child.signalCode !== null;
  const exited = new Promise((resolve) => (isOver ? resolve(0) : child.once('exit', resolve)));
  const grace = (): Promise<unknown> => Promise.race([exited, sleep(GRACE_MILLISECONDS, 0, { ref: false })]);
  child.stdin.end();
  await grace();
  signalGroup(child, 'SIGTERM');
  await grace();
  signalGroup(child, 'SIGKILL');
  for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
}
