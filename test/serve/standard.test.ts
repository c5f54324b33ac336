import fs from 'node:fs';
import fc from 'fast-check';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { resultFrames } from '../../src/serve/standard/event-stream.js';
import { FIX, submission, WRONG } from '../support/environment.js';
import {
  episodesIn,
  holdRuns,
  packToys,
  rawRequest,
  readStream,
  serve,
  standardSession,
  TOOL,
  until,
} from './support.js';

let pkg = '';
beforeAll(async () => {
  pkg = await packToys();
});

test.each(['', '/toys', '/TOYS', '/env', '/'])('discovery works under the prefix "%s"', async (prefix) => {
  const server = await serve(pkg);
  const get = async (route) => (await server.request('GET', prefix + route)).body;
  const post = async (route, body) => (await server.request('POST', prefix + route, body)).body;
  const tasks = ['toy', 'cited'].map((name) => ({ name, task_id: server.kernel.entry(name).task_id }));
  const [split, env_name] = ['train', 'toys'];
  expect(Object.keys((await get('/tools')).tools[0])).toEqual(['name', 'description', 'input_schema']);
  expect(await get('/splits/')).toContainEqual({ name: 'test', type: 'test' });
  expect(await post('/tasks', { split })).toEqual({ tasks, env_name });
  expect(await post('/num_tasks', { split })).toEqual({ num_tasks: 2 });
  expect(await post('/task', { split, index: -1 })).toEqual({ task: tasks[1], env_name });
  expect(await post('/task', { split, index: '0' })).toEqual({ task: tasks[0], env_name });
  expect(await post('/task_range', { split, start: 1, stop: null })).toEqual({ tasks: [tasks[1]], env_name });
  expect(await post('/task_range', { split, start: 2, stop: -1 })).toEqual({ tasks: [], env_name });
});

test("errors have the standard's statuses and a detail", async () => {
  const server = await serve(pkg);
  const sid = { 'x-session-id': 'any' };
  const cases = [
    [400, '/tasks', { split: 'nope' }],
    [400, '/task', { split: 'train', index: 2 }],
    [400, '/task', { split: 'train', index: -3 }],
    [400, '/ping', undefined],
    [404, '/ping', undefined, sid],
    [404, '/call', { name: TOOL, input: {} }, sid],
    [404, '/nope/tasks', { split: 'train' }],
    [404, '/create', { env_name: 'nope', split: 'train', index: 0 }, sid],
    [422, '/tasks', '{'],
    [422, '/tasks', { split: 'train', surplus: 1 }],
    [422, '/create', {}, sid],
    [422, '/create', { task_spec: {} }, sid],
    [422, '/create', { split: 'train' }, sid],
    [422, '/create', { task_spec: { name: 'toy' }, split: 'train', index: 0 }, sid],
  ];
  for (const [status, route, body, headers] of cases) {
    const answer = await server.request('POST', route, body, headers);
    expect([route, body, answer.status]).toEqual([route, body, status]);
    expect(status === 422 ? answer.body.detail[0].msg : answer.body.detail).toMatch(/^ORS_/);
  }
  expect((await server.request('GET', '/create')).status).toBe(405);
  expect(server.adapter.sessionCount).toBe(0);
});

test('an episode has the id that the submission wire gives', async () => {
  const server = await serve(pkg);
  const session = await standardSession(server, 'toy');
  const { prompt } = (await server.request('GET', '/ors/v1/tasks/toy')).body;
  expect((await session.send('GET', '/prompt')).body).toEqual([{ type: 'text', text: prompt, detail: null }]);
  expect((await session.send('GET', '/toys/task_tools')).body.tools).toHaveLength(1);
  const { ok, output } = await session.call(TOOL, submission(FIX));
  const expected = await server.submit('toy', submission(FIX));
  expect(ok).toBe(true);
  expect(output).toEqual({ ...expected, blocks: [{ ...expected.blocks[0], detail: null }] });
  const empty = { 'x-session-id': session.sid, 'content-type': 'application/octet-stream' };
  expect((await server.request('POST', '//ping', '', empty)).body).toEqual({ status: 'ok' });
  for (const route of ['/delete', '/delete_session'])
    expect((await server.request('POST', route, '', empty)).body).toEqual({ sid: session.sid });
  expect((await session.send('POST', '/ping')).status).toBe(404);
});

test('a session id costs nothing, and /create may be repeated but not changed', async () => {
  const server = await serve(pkg);
  await server.request('POST', '/create_session');
  expect(server.adapter.sessionCount).toBe(0);
  const session = await standardSession(server, 'toy');
  const again = { split: 'train', index: 0, secrets: { key: 'value' }, toolset_name: null };
  expect((await session.send('POST', '/create', again)).body).toEqual({ sid: session.sid });
  expect((await session.send('POST', '/create', { split: 'train', index: 1 })).status).toBe(400);
  expect(server.kernel.openSessions).toBe(1);
});

test('a bad call is ok: false, and spends nothing', async () => {
  const session = await standardSession(await serve(pkg), 'toy');
  expect(await session.call('nope', {})).toMatchObject({ ok: false, reason: 'not_found' });
  expect(await session.call(TOOL, [])).toMatchObject({ ok: false, reason: 'bad_input_shape' });
  const forged = { ...submission(FIX), reward: 1 };
  expect(await session.call(TOOL, forged)).toMatchObject({ ok: false, reason: 'input_validation' });
  expect((await session.call(TOOL, submission(FIX))).output.reward).toBe(1);
});

test('a finding may be left out or empty where the rubric weighs none', async () => {
  const server = await serve(pkg);
  const submit = async (task, finding) =>
    (await standardSession(server, task)).call(TOOL, { ...submission(FIX), finding });
  for (const finding of [undefined, {}, '', { summary: '', citations: [] }])
    expect((await submit('toy', finding)).output).toMatchObject({
      reward: 1,
      metadata: { signals: { citations: 'not_applicable' } },
    });
  expect(await submit('toy', { summary: 7 })).toMatchObject({ ok: false });
  expect(await submit('cited', {})).toMatchObject({ ok: false, reason: 'input_validation' });
  const [tool] = (await server.request('GET', '/tools')).body.tools;
  expect(tool.input_schema.required).toEqual(['submission_version', 'patch']);
});

test('a cut stream and a repeated call score once, and another call is refused', async () => {
  const server = await serve(pkg);
  const runs = holdRuns(server);
  const session = await standardSession(server, 'toy');
  const id = await session.cut(TOOL, submission(WRONG));
  expect(await session.cut(TOOL, submission(WRONG))).toBe(id);
  expect(await session.call(TOOL, submission(FIX))).toMatchObject({ ok: false, reason: 'episode_finished' });
  const reconnected = session.call('ignored', {}, id);
  runs.release();
  expect(await reconnected).toMatchObject({ id, ok: true, output: { reward: 0, finished: true } });
  expect(await session.call(TOOL, submission(WRONG))).toEqual(await reconnected);
  expect(await session.call(TOOL, submission(FIX))).toMatchObject({ ok: false, reason: 'episode_finished' });
  const stranger = await standardSession(server, 'toy');
  expect(await stranger.call(TOOL, submission(WRONG), id)).toEqual({ error: 'unknown task_id' });
  expect(server.runs).toHaveBeenCalledTimes(1);
});

test('a call that waits is kept alive', async () => {
  const server = await serve(pkg);
  const runs = holdRuns(server);
  const { sid } = await standardSession(server, 'toy');
  vi.useFakeTimers({ toFake: ['setInterval'] });
  onTestFinished(() => vi.useRealTimers());
  const body = JSON.stringify({ name: TOOL, input: submission(FIX) });
  const stream = await rawRequest(
    `${server.url}/call`,
    { method: 'POST', headers: { 'x-session-id': sid } },
    body,
  );
  vi.advanceTimersByTime(10_000);
  vi.clearAllTimers().useRealTimers();
  runs.release();
  const text = Buffer.concat(await stream.toArray()).toString();
  expect(text).toMatch(/^:.*\n\nevent: end/m);
  expect(readStream(text).output.reward).toBe(1);
});

test('a session that is deleted while it is scored is still published, then freed', async () => {
  const server = await serve(pkg);
  const runs = holdRuns(server);
  const session = await standardSession(server, 'toy');
  await session.cut(TOOL, submission(FIX));
  expect((await session.send('POST', '/delete')).status).toBe(200);
  runs.release();
  await until(() => server.kernel.openSessions === 0);
  expect(episodesIn(server.output)).toHaveLength(1);
});

test('a failed publish is an error event, each time that it is asked for', async () => {
  const server = await serve(pkg);
  fs.rmSync(server.output, { recursive: true });
  fs.writeFileSync(server.output, '');
  const session = await standardSession(server, 'toy');
  const first = await session.call(TOOL, submission(FIX));
  expect(first).toEqual({ id: expect.any(String), error: expect.stringMatching(/^ORS_PUBLISH_FAILED/) });
  expect(await session.call(TOOL, submission(FIX))).toEqual(first);
  expect(server.runs).toHaveBeenCalledTimes(1);
});

test("any text survives the clients' way of joining pieces", () => {
  const run = fc.tuple(fc.constantFrom(' ', '\u00a0', '\u2028', '😀', '\\', '"', '\n', 'x'), fc.nat(5000));
  const text = fc
    .array(run, { maxLength: 6 })
    .map((runs) => runs.map(([unit, n]) => unit.repeat(n)).join(''));
  const survives = fc.property(text, (text) => {
    const frames = resultFrames({ text });
    expect(frames).toMatch(/^([ -~]{0,4200}\n)+$/);
    expect(readStream(frames).text).toBe(text);
  });
  fc.assert(survives, { seed: 1, numRuns: 100 });
});
