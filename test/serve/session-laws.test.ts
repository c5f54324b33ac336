// When an episode is finished, and how often it is scored.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { verifyEpisodes } from '../../src/evidence/verify.js';
import { answer, FIX, freshFix, packToy, submission, WRONG } from '../support/environment.js';
import { episodesIn, hold, holdRuns, refusal, serve, TOOL, until } from './support.js';

let pkg = '';
beforeAll(async () => {
  pkg = await packToy();
});

const resultsIn = async (output) => (await verifyEpisodes([output])).map(({ result }) => result);

test('finished comes only after the episode is published', async () => {
  const server = await serve(pkg);
  const publishing = hold(server.adapter.store, 'publish');
  const session = await server.open('toy');
  const answered = vi.fn(() => episodesIn(server.output));
  const pending = server.call(session, TOOL, submission(FIX)).then(answered);
  await publishing.reached();
  expect(refusal(await server.call(session, TOOL, submission(FIX)))).toEqual([409, 'ORS_SESSION_BUSY']);
  expect(refusal(await server.request('DELETE', `/sessions/${session}`))).toEqual([
    409,
    'KERNEL_SESSION_BUSY',
  ]);
  expect(answered).not.toHaveBeenCalled();
  publishing.release();
  expect(await pending).toHaveLength(1);
  expect(await resultsIn(server.output)).toEqual(['closed']);
});

test('an episode that does not read back is not finished, and not visible', async () => {
  const server = await serve(pkg);
  const { store } = server.adapter;
  const publish = store.publish.bind(store);
  vi.spyOn(store, 'publish').mockImplementation((episode) =>
    publish({ ...episode, receipt: { ...episode.receipt, reward: 1 } }),
  );
  const answered = await server.call(await server.open('toy'), TOOL, submission(WRONG));
  expect(refusal(answered)).toEqual([500, 'ORS_PUBLISH_FAILED']);
  expect(episodesIn(server.output)).toEqual([]);
});

test('a failed publish is an error, never a finish', async () => {
  const server = await serve(pkg);
  fs.rmSync(server.output, { recursive: true });
  fs.writeFileSync(server.output, 'a file where the folder was');
  const session = await server.open('toy');
  const first = await server.call(session, TOOL, submission(FIX), 'k');
  expect(refusal(first)).toEqual([500, 'ORS_PUBLISH_FAILED']);
  expect(Object.keys(first.body)).toEqual(['error']);
  expect(first.text).not.toContain(server.output);
  expect((await server.call(session, TOOL, submission(FIX), 'k')).body).toEqual(first.body);
  expect(refusal(await server.call(session, TOOL, submission(FIX)))).toEqual([409, 'KERNEL_SESSION_STATE']);
});

test('the same key gets the first answer without scoring again, and waits for it', async () => {
  const server = await serve(pkg);
  const runs = holdRuns(server);
  const calls = vi.spyOn(server.adapter, 'call');
  const session = await server.open('toy');
  const reordered = Object.fromEntries(Object.entries(submission(FIX)).reverse());
  const pending = [submission(FIX), reordered].map((input) => server.call(session, TOOL, input, 'k'));
  await until(() => calls.mock.calls.length === 2);
  runs.release();
  const [first, second] = await Promise.all(pending);
  expect(first.body.reward).toBe(1);
  expect(second.body).toEqual(first.body);
  expect((await server.call(session, TOOL, submission(FIX), 'k')).body).toEqual(first.body);
  const other = await server.call(session, TOOL, submission(WRONG), 'k');
  expect(refusal(other)).toEqual([422, 'ORS_IDEMPOTENCY_MISMATCH']);
  expect(server.runs).toHaveBeenCalledTimes(1);
  expect((await server.call(await server.open('toy'), TOOL, submission(WRONG), 'k')).body.reward).toBe(0);
});

test('after a finish, another key or no key is refused', async () => {
  const server = await serve(pkg);
  const session = await server.open('toy');
  await server.call(session, TOOL, submission(WRONG), 'k');
  for (const key of ['other', undefined]) {
    for (const patch of [WRONG, FIX])
      expect(refusal(await server.call(session, TOOL, submission(patch), key))).toEqual([
        409,
        'ORS_SESSION_FINISHED',
      ]);
  }
  expect(server.runs).toHaveBeenCalledTimes(1);
});

test('racing submissions to one session score once', async () => {
  const server = await serve(pkg);
  const session = await server.open('toy');
  const racers = [2, 3, 4, 5, 6, 7].map((n) => server.call(session, TOOL, submission(answer(`answer=${n}`))));
  const statuses = (await Promise.all(racers)).map(({ status }) => status);
  expect(statuses.sort()).toEqual([200, 409, 409, 409, 409, 409]);
  expect(server.runs).toHaveBeenCalledTimes(1);
  expect(episodesIn(server.output)).toHaveLength(1);
});

test('sessions score in parallel, and may publish the same episode', async () => {
  const server = await serve(pkg);
  const runs = holdRuns(server);
  const pending = [FIX, FIX, FIX, freshFix(), freshFix()].map((patch) =>
    server.submit('toy', submission(patch)),
  );
  await runs.reached(3);
  expect((await server.submit('toy', submission(null))).reward).toBe(0);
  runs.release();
  expect(new Set((await Promise.all(pending)).map(({ metadata }) => metadata.episode_id)).size).toBe(3);
  expect(await resultsIn(server.output)).toEqual(Array(4).fill('closed'));
});

test('the loser of the rename verifies the winner before it accepts it', async () => {
  const server = await serve(pkg);
  const { metadata } = await server.submit('toy', submission(FIX));
  fs.appendFileSync(path.join(server.output, metadata.evidence_member, 'patch.diff'), '\n');
  expect(await resultsIn(server.output)).toEqual(['mismatch']);
  expect((await server.submit('toy', submission(FIX))).reward).toBe(1);
  expect(await resultsIn(server.output)).toEqual(['closed']);
});

test('--recheck exec runs the tests a second time', async () => {
  const server = await serve(pkg, { recheck: 'exec' });
  expect((await server.submit('toy', submission(FIX))).reward).toBe(1);
  expect(server.runs).toHaveBeenCalledTimes(2);
});

test('closing says whether the session was open, and a closed one is gone', async () => {
  const server = await serve(pkg);
  const session_id = await server.open('toy');
  for (const closed of [true, false])
    expect((await server.request('DELETE', `/ors/v1/sessions/${session_id}`)).body).toEqual({
      session_id,
      closed,
    });
  expect(refusal(await server.call(session_id, TOOL, submission(FIX)))).toEqual([404, 'ORS_SESSION_UNKNOWN']);
  expect(server.kernel.openSessions).toBe(0);
});

test('a task whose verifier cannot run finishes invalid, with a null reward and no test run', async () => {
  const server = await serve(pkg);
  vi.spyOn(server.adapter.store, 'publish').mockResolvedValue({ member: 'an episode' });
  const { document } = server.kernel.task('toy');
  const signals = { tests: { verifier: 'unknown.v9', weight: 1 } };
  vi.spyOn(document, 'rubric', 'get').mockReturnValue({ ...document.rubric, signals });
  onTestFinished(() => vi.restoreAllMocks());
  const output = await server.submit('toy', submission(FIX));
  expect(output).toMatchObject({ reward: null, finished: true, metadata: { status: 'invalid' } });
  expect(server.runs).not.toHaveBeenCalled();
});
