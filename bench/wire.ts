import http from 'node:http';
import { submission } from '../test/support/environment.js';
import { startServer } from '../test/support/server.js';
import { milliseconds } from './measure.js';

const agent = new http.Agent({ keepAlive: true });

// Node's fetch would take a good part of the two cores that are being measured.
export function post(url: string, body: object): Promise<Record<string, unknown>> {
  return new Promise((resolve, reject) => {
    const request = http.request(
      url,
      { method: 'POST', agent, headers: { 'content-type': 'application/json' } },
      (response) => {
        let text = '';
        response.on('data', (chunk) => {
          text += chunk;
        });
        response.on('end', () => resolve(JSON.parse(text)));
      },
    );
    request.on('error', reject).end(JSON.stringify(body));
  });
}

export interface BenchServer {
  pid: number;
  output: string;
  /** One whole episode, which has to earn that reward. */
  earn(task: string, patch: string, reward?: number): Promise<void>;
  stop(): Promise<unknown>;
}

export async function serve(
  pkg: string,
  output: string,
  env = {},
  args: string[] = [],
): Promise<BenchServer> {
  const { url, child, stop } = await startServer(pkg, {
    output,
    env,
    args: ['--log-level', 'warn', ...args],
  });
  const kill = (): void => void child.kill();
  process.once('exit', kill);
  child.once('exit', () => process.off('exit', kill));
  async function earn(task: string, patch: string, reward = 1): Promise<void> {
    const { session_id } = await post(`${url}/ors/v1/sessions`, { task_id: task });
    const answer = await post(`${url}/ors/v1/sessions/${session_id}/call_tool`, {
      tool: 'submit_candidate',
      arguments: submission(patch),
    });
    if (answer.reward !== reward)
      throw new Error(`${task} did not earn ${reward}: ${JSON.stringify(answer)}`);
  }
  return { pid: child.pid, output, earn, stop };
}

/** The time to do some work `count` times, with `width` under way at once. */
export function timeBatch(count: number, width: number, work: () => Promise<unknown>): Promise<number> {
  let left = count;
  const lane = async (): Promise<void> => {
    while (left-- > 0) await work();
  };
  return milliseconds(() => Promise.all(Array.from({ length: width }, lane)));
}
