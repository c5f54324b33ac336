import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { CLI } from './cli.js';
import { scratch } from './files.js';

/** A client of the submission wire at `url`. Each request gives `{status, headers, text, body}`. */
export function wireClient(url, sharedHeaders = {}) {
  async function request(method, path, body, headers = {}) {
    const raw = typeof body === 'string' || body instanceof Uint8Array;
    const response = await fetch(url + path, {
      method,
      headers: { 'content-type': 'application/json', ...sharedHeaders, ...headers },
      body: raw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, body: isJson && JSON.parse(text) };
  }
  function succeeded({ status, text, body }) {
    if (status >= 400) throw new Error(`${status} ${text}`);
    return body;
  }
  const open = async (task) =>
    succeeded(await request('POST', '/ors/v1/sessions', { task_id: task })).session_id;
  const call = (session, tool, input, key) =>
    request(
      'POST',
      `/ors/v1/sessions/${session}/call_tool`,
      { tool, arguments: input },
      key ? { 'idempotency-key': key } : {},
    );
  /** Scores one submission in a session of its own, and gives the tool output. */
  const submit = async (task, submission) =>
    succeeded(await call(await open(task), 'submit_candidate', submission));
  return { url, request, open, call, submit };
}

/**
 * Starts the built CLI on a package and a free port. It gives a `wireClient`, with `output`, `serving` (the
 * `--json` document), `child`, `stderr()`, `exited` and `stop()`, which resolves to the exit code.
 * `wrapper` is a command that starts it.
 */
export async function startServer(
  pkg,
  { args = [], env = {}, output = scratch(), wrapper = [], ...options } = {},
) {
  const words = [CLI, 'serve', pkg, '--ors', '--output', output, '--port', '0', '--json', ...args];
  const [program, ...rest] = [...wrapper, process.execPath, ...words];
  const child = spawn(program, rest, { ...options, env: { ...process.env, ...env } });
  const exited = once(child, 'close').then(([code]) => code);
  let [stdout, stderr] = ['', ''];
  child.stderr.setEncoding('utf8').on('data', (text) => {
    stderr += text;
  });
  const serving = await new Promise((resolve) => {
    child.stdout.setEncoding('utf8').on('data', (text) => {
      stdout += text;
      if (stdout.endsWith('\n}\n')) resolve(JSON.parse(stdout));
    });
    exited.then(() => resolve({}));
  });
  if (!serving.url) throw new Error(`The server did not start: ${stdout}${stderr}`);
  function stop(signal = 'SIGTERM') {
    child.kill(signal);
    return exited;
  }
  const headers = env.TRVS_TOKEN ? { authorization: `Bearer ${env.TRVS_TOKEN}` } : {};
  return { ...wireClient(serving.url, headers), output, serving, child, exited, stop, stderr: () => stderr };
}
