// Retries of steps, which may be repeated on purpose and so differ from a submission's.
import { beforeAll, expect, test } from 'vitest';
import { packToy, toyTask } from '../support/environment.js';
import { hold, refusal, serve, standardSession } from './support.js';

const COUNT = { command: 'echo x >> /tmp/count; echo "count $(wc -l < /tmp/count)"' };
const countIn = ({ blocks }) => Number(/count (\d+)/.exec(blocks[0].text)[1]);

let pkg = '';
beforeAll(async () => {
  const tasks = [toyTask(), toyTask({ name: 'brief', budget: { steps: 1 } })];
  pkg = await packToy({ mode: 'interactive', tasks });
});

test('on the submission wire, a step runs once for each key, and each time without one', async () => {
  const server = await serve(pkg);
  const session = await server.open('toy');
  const counts = [];
  for (const key of ['a', 'a', 'b', undefined, undefined, 'a'])
    counts.push(countIn((await server.call(session, 'bash', COUNT, key)).body));
  expect(counts).toEqual([1, 1, 2, 3, 4, 1]);
  const step = { tool: 'bash', arguments: COUNT };
  const { body } = await server.request('POST', `/sessions/${session}/step`, step, {
    'idempotency-key': 'b',
  });
  expect(body).toMatchObject({
    text: expect.stringContaining('count 2'),
    is_error: false,
    reward: null,
    finished: false,
  });

  const submitted = await server.call(session, 'submit', {}, 'last');
  expect((await server.call(session, 'submit', {}, 'last')).body).toEqual(submitted.body);
  expect(refusal(await server.call(session, 'bash', COUNT, 'a'))).toEqual([409, 'ORS_SESSION_FINISHED']);
});

test('on the standard wire, a step runs again only once its answer was delivered', async () => {
  const server = await serve(pkg);
  const session = await standardSession(server, 'toy');
  const steps = hold(server.kernel, 'step');
  const id = await session.cut('bash', COUNT);
  expect(await session.cut('bash', COUNT)).toBe(id);
  await session.send('POST', '/ping');
  steps.release();
  await server.adapter.session(session.sid).calls[0].output;
  const counts = [];
  for (const earlier of [undefined, undefined, id, undefined])
    counts.push(countIn((await session.call('bash', COUNT, earlier)).output));
  expect(counts).toEqual([1, 2, 1, 3]);
});

test('the step that spends the budget finishes the episode, and a retry gets the same answer', async () => {
  const server = await serve(pkg);
  const session = await standardSession(server, 'brief');
  const fix = { command: 'echo answer=2 > answer.sh' };
  const last = await session.call('bash', fix);
  expect(last.output).toMatchObject({
    reward: 1,
    finished: true,
    metadata: { status: 'ok', out_of_budget: true },
  });
  expect(await session.call('bash', fix)).toEqual(last);
  expect(refusal(await server.call(session.sid, 'submit', {}))).toEqual([409, 'ORS_SESSION_FINISHED']);
});
