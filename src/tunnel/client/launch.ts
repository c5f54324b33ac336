import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as pause } from 'node:timers/promises';

export interface ClientRun {
  exitCode: number | null;
  signal: string | null;
  /** The tunnel ended the client. */
  stopped: boolean;
  stdout: string;
  stderr: string;
}

const OUTPUT_LIMIT = 2 ** 20;
const LAST_OUTPUT_MILLISECONDS = 1000;

/** Nothing of the user's reaches the client but the search path: no token, proxy, saved server or login. */
export function cleanEnvironment(home: string, cache: string): NodeJS.ProcessEnv {
  return {
    PATH: process.env.PATH,
    LANG: 'C.UTF-8',
    NO_COLOR: '1',
    HOME: home,
    TMPDIR: home,
    XDG_CONFIG_HOME: path.join(home, '.config'),
    XDG_STATE_HOME: path.join(home, '.local', 'state'),
    XDG_CACHE_HOME: cache,
  };
}

function collect(output: Readable): () => string {
  let text = '';
  output.setEncoding('utf8').on('data', (chunk) => {
    if (text.length < OUTPUT_LIMIT) text += chunk;
  });
  return () => text;
}

function killGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // The whole group has already gone.
  }
}

/** Runs a command until it ends or `stop` fires, and ends whatever it started. */
export async function launch(
  [program = '', ...args]: string[],
  options: { env: NodeJS.ProcessEnv; cwd?: string },
  stop: AbortSignal,
): Promise<ClientRun> {
  const child = spawn(program, args, { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  const closed = new Promise((resolve) => child.on('close', resolve));
  const kill = () => killGroup(child);
  stop.addEventListener('abort', kill);
  if (stop.aborted) kill();
  const [exitCode, signal] = await once(child, 'exit').finally(() => stop.removeEventListener('abort', kill));
  const stopped = stop.aborted && exitCode === null;
  kill();
  // A daemon that left the group may hold the pipes open for good.
  await Promise.race([closed, pause(LAST_OUTPUT_MILLISECONDS, undefined, { ref: false })]);
  child.stdout.destroy();
  child.stderr.destroy();
  return { exitCode, signal, stopped, stdout: stdout(), stderr: stderr() };
}
