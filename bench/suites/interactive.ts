import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { descendantsOf } from '../../test/kernel/interactive/processes.js';
import { startServer } from '../../test/support/server.js';
import { interleaved, median, milliseconds, type Row } from '../measure.js';
import { packSource, syntheticSource } from '../synthetic.js';
import { post } from '../wire.js';

const FILES = 5000;
const SESSIONS = 200;
const ROUNDS = 150;

const kibibytes = (file: string, field: string): number =>
  Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(fs.readFileSync(file, 'utf8'))?.[1] ?? 0);

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

/** The whole server and its launchers, with each shared page counted once. */
function heldByProcesses(server: number): number {
  const processes = [server, ...descendantsOf(server)];
  return sum(processes.map((pid) => kibibytes(`/proc/${pid}/smaps_rollup`, 'Pss')));
}

/** Namespaces, mounts and the workspaces' files are among this. It covers the whole machine. */
function heldByKernel(): number {
  const fields = ['Shmem', 'SUnreclaim', 'PageTables', 'KernelStack', 'Percpu'];
  return sum(fields.map((field) => kibibytes('/proc/meminfo', field)));
}

type Bash = (command: string) => Promise<void>;

async function startSession(url: string): Promise<Bash> {
  const { session_id } = await post(`${url}/sessions`, { task_id: 'toy' });
  return async (command) => {
    const answer = await post(`${url}/sessions/${session_id}/step`, { tool: 'bash', arguments: { command } });
    if (answer.is_error !== false) throw new Error(`${command}: ${JSON.stringify(answer)}`);
  };
}

async function timeOfFirstStep(url: string): Promise<number> {
  const bash = await startSession(url);
  return milliseconds(() => bash('echo answer=2 >answer.sh'));
}

async function liveSessionRows(url: string, server: number): Promise<Row[]> {
  const first = await timeOfFirstStep(url);
  const before = heldByKernel();
  const times: number[] = [];
  while (times.length < SESSIONS) times.push(await timeOfFirstStep(url));
  const each = ((heldByProcesses(server) + heldByKernel() - before) * 1024) / 1e6 / SESSIONS;
  return [
    {
      measure: `First step of a session, ${FILES} files`,
      result: `${median(times).toFixed(1)} ms; the server's very first ${first.toFixed(1)} ms`,
      target: '50 ms',
      met: median(times) <= 50,
    },
    {
      measure: `Memory of ${SESSIONS} live sessions, the whole server's and the kernel's included`,
      result: `${each.toFixed(1)} MB each`,
      target: 'under 10 MB',
      met: each < 10,
    },
  ];
}

async function startMcpSession(url: string): Promise<{ bash: Bash; client: Client }> {
  const client = new Client({ name: 'bench', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  await client.connect(new StreamableHTTPClientTransport(new URL(`${url}/mcp`)));
  const started = await client.callTool({ name: 'start_episode', arguments: { task_id: 'toy' } });
  const { handle } = started.structuredContent as { handle: string };
  const bash: Bash = async (command) => {
    const answer = await client.callTool({ name: 'bash', arguments: { handle, command } });
    if (answer.isError) throw new Error(`${command}: ${JSON.stringify(answer)}`);
  };
  return { bash, client };
}

async function stepRows(url: string): Promise<Row[]> {
  const [bash, mcp] = [await startSession(url), await startMcpSession(url)];
  const [step, mcpStep, spawned] = await interleaved(ROUNDS, [
    () => bash('true'),
    () => mcp.bash('true'),
    () => once(spawn('bash', ['-c', 'true']), 'close'),
  ]);
  await mcp.client.close();
  const againstSpawn = (wire: string, time: number): Row => ({
    measure: `A trivial \`bash\` step ${wire}, against a bare spawn of bash`,
    result: `${(time / spawned).toFixed(1)}× (${time.toFixed(1)} ms, ${spawned.toFixed(1)} ms)`,
    target: '5×',
    met: time <= 5 * spawned,
  });
  const [firstStatus, laterStatus] = await interleaved(10, [
    async () => (await startSession(url))('git status'),
    () => bash('git status'),
  ]);
  return [
    againstSpawn('on the submission wire', step),
    againstSpawn('through the official MCP client', mcpStep),
    {
      measure: `\`git status\`, ${FILES} files`,
      result: `${laterStatus.toFixed(0)} ms; as a session's first step ${firstStatus.toFixed(0)} ms`,
    },
  ];
}

export async function measure(scratch: string): Promise<Row[]> {
  const source = syntheticSource(scratch, FILES);
  fs.appendFileSync(`${source}/trvs.yaml`, 'mode: interactive\n');
  const { url, child, stop } = await startServer(packSource(source), {
    args: ['--mcp', '--log-level', 'warn'],
  });
  try {
    return [...(await liveSessionRows(url, child.pid)), ...(await stepRows(url))];
  } finally {
    await stop();
  }
}
