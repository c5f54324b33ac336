import fs from 'node:fs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { refusal, serve, standardSession, until } from '../../serve/support.js';
import { scratch } from '../../support/files.js';
import { startServer } from '../../support/server.js';
import { descendantsOf, isAlive } from './processes.js';
import { MEND, packInteractive } from './support.js';

const COUNT = { command: 'echo >>/tmp/count; wc -l </tmp/count' };
const LINGER = { command: 'touch left-behind; setsid sleep 600 & sleep 600' };

let folder;
beforeAll(async () => {
  folder = await packInteractive();
});

function commandOf(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/comm`, 'utf8').trim();
  } catch {
    return '';
  }
}

const sleepersUnder = (root) => descendantsOf(root).filter((pid) => commandOf(pid) === 'sleep');
const holdersUnder = (root) =>
  descendantsOf(root).filter((pid) => fs.existsSync(`/proc/${pid}/root/scratch/run/upper/left-behind`));

test('both ORS wires step, run a retried step once, and give the same episode', async () => {
  const server = await serve(folder);
  expect((await server.request('GET', '/describe')).body).toMatchObject({
    interactive: true,
    runner_profile: 'traaviis.workspace-session.v1',
  });
  const session = await server.open('toy');
  const post = async (route, ...rest) =>
    (await server.request('POST', `/sessions/${session}/${route}`, ...rest)).body;
  const count = (key) => post('step', { tool: 'bash', arguments: COUNT }, { 'idempotency-key': key });
  expect((await post('reset')).changed_files).toEqual([]);
  const counts = [...(await Promise.all([count('a'), count('a')])), await count('b'), await count('a')];
  expect(counts.map(({ text }) => text)).toEqual(['1\n', '1\n', '2\n', '1\n']);
  await server.call(session, 'edit_file', MEND);
  expect(await post('observe')).toMatchObject({ changed_files: ['answer.sh'], budget_left: { steps: 197 } });
  const submitted = (await server.call(session, 'submit', { finding: null })).body;
  expect(submitted).toMatchObject({ reward: 1, finished: true });

  const standard = await standardSession(server, 'toy');
  await standard.call('bash', COUNT, await standard.cut('bash', COUNT));
  await standard.call('bash', COUNT);
  await standard.call('edit_file', MEND);
  expect(JSON.stringify(await standard.call('submit', {}))).toContain(submitted.metadata.episode_id);
});

test('closing a session ends its step, its processes and its files', async () => {
  const server = await serve(folder);
  const session = await server.open('toy');
  const step = server.call(session, 'bash', LINGER);
  await until(() => sleepersUnder(process.pid).length === 2);
  expect(holdersUnder(process.pid)).not.toEqual([]);
  const sleepers = sleepersUnder(process.pid);
  await server.request('DELETE', `/sessions/${session}`);
  expect(refusal(await step)).toEqual([404, 'KERNEL_SESSION_UNKNOWN']);
  await until(() => !sleepers.some(isAlive) && holdersUnder(process.pid).length === 0);
});

test('an idle session expires, and its files go', async () => {
  const server = await serve(folder, { sessionTimeout: 2 });
  const { id } = server.adapter.open('toy');
  await server.adapter.call(server.adapter.session(id), {
    tool: 'bash',
    arguments: { command: 'touch left-behind' },
  }).output;
  expect(holdersUnder(process.pid)).not.toEqual([]);
  await until(() => holdersUnder(process.pid).length === 0);
  expect(refusal(await server.call(id, 'bash', COUNT))).toEqual([404, 'ORS_SESSION_UNKNOWN']);
});

test.each(['bubblewrap', 'none'])(
  'a server that is killed leaves no process or file, with sandbox %s',
  async (kind) => {
    const TMPDIR = scratch();
    const server = await startServer(folder, { args: ['--sandbox', kind], env: { TMPDIR } });
    onTestFinished(() => server.stop('SIGKILL'));
    await server.call(await server.open('toy'), 'write_file', { path: 'left-behind', content: '' });
    // Only a sandbox can catch a process that leaves its group.
    const busy = kind === 'none' ? { command: 'sleep 600 & sleep 600' } : LINGER;
    server.call(await server.open('toy'), 'bash', busy).catch(() => {});
    await until(() => sleepersUnder(server.child.pid).length === 2);
    const family = descendantsOf(server.child.pid);
    await server.stop('SIGKILL');
    // The mounts and the files of a sandbox exist only in the namespaces of these processes.
    await until(() => !family.some(isAlive));
    expect(fs.readdirSync(TMPDIR)).toEqual([]);
  },
);
