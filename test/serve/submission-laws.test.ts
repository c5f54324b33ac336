// What a submission may hold, and what comes back.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test, vi } from 'vitest';
import { submittedRun } from '../../src/scoring/candidate.js';
import { buildReceipt, mapSignals } from '../../src/scoring/receipt.js';
import { CURRENT_VERIFIERS } from '../../src/scoring/verifiers/versions.js';
import { TASK_VERSION } from '../../src/task/document.js';
import { BUILT_IN_RUBRICS } from '../../src/task/rubric.js';
import { run, trvs } from '../support/cli.js';
import { FIX, freshFix, submission, WRONG } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { episodesIn, FINDING, packToys, receiptOf, refusal, serve, TOOL } from './support.js';

const SERVER_OWNED =
  'episode_id execution_facts exit_code policy_violations reward run_result status timed_out trace trace_id validity verification verifier_versions'.split(
    ' ',
  );

let pkg = '';
beforeAll(async () => {
  pkg = await packToys();
});

test('the profile is versioned and lists one tool with its schema', async () => {
  const server = await serve(pkg);
  const { body } = await server.request('GET', '/ors/v1/describe');
  expect(body).toMatchObject({
    ors_profile_version: 'traaviis.ors-profile.v1',
    kernel_version: 'traaviis.episode-kernel.v1',
    substrate_profile: 'residency.repository.v1',
    runner_profile: 'traaviis.ors-submission.v1',
    submission_version: 'traaviis.remote-submission.v1',
    env_id: server.kernel.envId,
    interactive: false,
    tools: [{ name: TOOL, input_schema: { required: ['submission_version', 'finding', 'patch'] } }],
  });
  expect((await server.request('GET', '/describe')).body).toEqual(body);
});

test('describe names the refused operations', async () => {
  const { operations } = (await (await serve(pkg)).request('GET', '/describe')).body;
  expect(Object.keys(operations).filter((name) => !operations[name])).toEqual(['observe', 'step', 'reset']);
});

test.each(['observe', 'step', 'reset'])("%s relays the kernel's refusal", async (operation) => {
  const server = await serve(pkg);
  const route = `/sessions/${await server.open('toy')}/${operation}`;
  for (const body of [undefined, {}, { tool: 'bash', arguments: {} }])
    expect(refusal(await server.request('POST', route, body))).toEqual([501, 'KERNEL_OPERATION_UNSUPPORTED']);

  vi.spyOn(server.kernel, operation).mockResolvedValue({ from: 'the kernel' });
  expect((await server.request('POST', route, {})).body).toEqual({ from: 'the kernel' });
});

test('a submission has exactly three keys, and a null finding or patch is scored', async () => {
  const server = await serve(pkg);
  const session = await server.open('cited');
  for (const key of ['finding', 'patch']) {
    const { body } = await server.call(session, TOOL, { ...submission(FIX), [key]: undefined });
    expect(body.error).toMatchObject({ code: 'ORS_SUBMISSION_FIELD', detail: { missing: [key] } });
  }
  const rewards = [];
  for (const one of [submission(FIX, FINDING), submission(FIX), submission(null, FINDING), submission(null)])
    rewards.push((await server.submit('cited', one)).reward);
  expect(rewards).toEqual([1, 0.25, 0.25, 0]);
});

test('a server-owned field is refused as such, and any other extra key too', async () => {
  const server = await serve(pkg);
  const session = await server.open('toy');
  const detailFor = async (key) => {
    const answer = await server.call(session, TOOL, { ...submission(FIX), [key]: 1 });
    expect(refusal(answer)).toEqual([400, 'ORS_SUBMISSION_FIELD']);
    return answer.body.error.detail;
  };
  for (const key of SERVER_OWNED) expect(await detailFor(key)).toEqual({ forbidden: [key] });
  for (const key of ['notes', '__proto__']) expect(await detailFor(key)).toEqual({ unknown: [key] });
});

test('the version is checked before the keys', async () => {
  const server = await serve(pkg);
  const answer = await server.call(await server.open('toy'), TOOL, { submission_version: 'v2', reward: 1 });
  expect(refusal(answer)).toEqual([400, 'ORS_SUBMISSION_VERSION']);
});

test('a finding with a flood of citations is refused by its size, before each fault is described', async () => {
  const server = await serve(pkg);
  const session = await server.open('toy');
  const call = (citations) => server.call(session, TOOL, submission(FIX, { summary: 'Many.', citations }));
  expect((await call(Array(100_000).fill({}))).body.error).toEqual({
    code: 'ORS_SUBMISSION_TYPE',
    message: 'finding holds more than 50000 JSON values.',
    detail: { field: 'finding' },
  });
  expect((await call(Array(9000).fill(FINDING.citations[0]))).body.reward).toBe(1);
});

test('a wrong shape gets a typed 4xx, and spends neither the session nor the key', async () => {
  const server = await serve(pkg);
  const session = await server.open('toy');
  const callOf = (input) => ({ tool: TOOL, arguments: input });
  const cases = [
    [[], 400, 'ORS_BAD_REQUEST'],
    ['null', 400, 'ORS_BAD_REQUEST'],
    ['', 400, 'ORS_BAD_REQUEST'],
    ['{"tool": ', 400, 'ORS_BAD_REQUEST'],
    [Buffer.from(JSON.stringify(callOf(submission('é'))), 'latin1'), 400, 'ORS_BAD_REQUEST'],
    [{ tool: 7, arguments: {} }, 400, 'ORS_BAD_REQUEST'],
    [{ tool: 'bash\ud800', arguments: {} }, 404, 'ORS_TOOL_UNKNOWN'],
    [{ tool: TOOL }, 400, 'ORS_SUBMISSION_MALFORMED'],
    [callOf([]), 400, 'ORS_SUBMISSION_MALFORMED'],
    [`{"tool":"${TOOL}","arguments":${'['.repeat(1e5)}${']'.repeat(1e5)}}`, 400, 'ORS_SUBMISSION_MALFORMED'],
    [callOf(submission(7)), 400, 'ORS_SUBMISSION_TYPE'],
    [callOf(submission(FIX, 'a text')), 400, 'ORS_SUBMISSION_TYPE'],
    [callOf(submission('a lone \ud800 surrogate')), 400, 'ORS_SUBMISSION_TYPE'],
    [callOf(submission(FIX, { summary: '\udc00', citations: [] })), 400, 'ORS_SUBMISSION_TYPE'],
    ['x'.repeat(64 * 2 ** 20 + 1), 413, 'ORS_BODY_TOO_LARGE'],
    ['['.repeat(9 * 2 ** 20), 413, 'ORS_BODY_TOO_LARGE'],
  ];
  for (const [body, ...expected] of cases) {
    const route = `/ors/v1/sessions/${session}/call_tool`;
    expect(refusal(await server.request('POST', route, body, { 'idempotency-key': 'k' }))).toEqual(expected);
  }
  expect((await server.call(session, TOOL, submission(FIX), 'k')).body.reward).toBe(1);
});

test('no run result from a client reaches the kernel, under any spelling', async () => {
  const server = await serve(pkg);
  const finalize = vi.spyOn(server.kernel, 'finalizeAndPublish');
  const session = await server.open('toy');
  const route = `/sessions/${session}/call_tool`;
  for (const key of ['run_result', 'runResult', 'run', 'RUN_RESULT', 'agent', '__proto__']) {
    const forged = { [key]: { agent: { exit_code: 0 }, reward: 1 } };
    const answers = [
      await server.request('POST', '/sessions', { task_id: 'toy', ...forged }),
      await server.request('POST', route, { tool: TOOL, arguments: submission(WRONG), ...forged }),
      await server.call(session, TOOL, { ...submission(WRONG), ...forged }),
      await server.call(session, TOOL, submission(WRONG, { ...FINDING, ...forged })),
    ];
    expect([key, ...answers.map(({ status }) => status)]).toEqual([key, 400, 400, 400, 400]);
  }
  await server.call(session, TOOL, submission(WRONG));
  expect(finalize.mock.calls).toEqual([
    [session, submittedRun(Buffer.from(WRONG), null), server.adapter.store],
  ]);
});

test("the server writes the run result, and the tests' sandbox is a separate fact", async () => {
  const server = await serve(pkg);
  const { metadata } = await server.submit('toy', submission(FIX));
  expect(receiptOf(server.output, metadata.evidence_member).execution_facts).toMatchObject({
    runner_profile: 'traaviis.ors-submission.v1',
    agent: {
      filesystem: 'not_applicable',
      network: 'not_applicable',
      termination: 'not_executed',
      exit_code: null,
    },
    sandbox: 'bubblewrap',
  });
});

test('runner profiles are independent: a pinned receipt of each keeps its id', () => {
  const document = {
    task_version: TASK_VERSION,
    rubric: BUILT_IN_RUBRICS.resolved,
    verifiers: CURRENT_VERIFIERS,
  };
  const task = { id: `task-${'0'.repeat(64)}`, document };
  const verdicts = mapSignals(() => ({ state: 'pass', evidence: { code: 'pinned' } }));
  const idOf = (one) =>
    buildReceipt(task, one, verdicts, { sandbox: 'bubblewrap', toolchain: {} }).episode_id;
  const submitted = submittedRun(Buffer.from('a patch'), null);
  const agent = { filesystem: 'sandboxed', network: 'none', termination: 'exited', exit_code: 0 };
  const local = { ...submitted, runnerProfile: 'traaviis.local-runner.v1', agent };
  expect(idOf(submitted)).toMatchInlineSnapshot(
    `"episode-24e5ef4e0c9757cebafe291dbb77417f255a88927fe4186e591b42106c14894d"`,
  );
  expect(idOf(local)).toMatchInlineSnapshot(
    `"episode-0497eb6038acf53c70144cb68736ad9d49a185ed7bba924dabcceb00919f30c2"`,
  );
});

test('a null exit code is not read as a failed run', async () => {
  const output = await (await serve(pkg)).submit('toy', submission(FIX));
  expect(output).toMatchObject({ reward: 1, metadata: { status: 'ok', validity: 'valid' } });
});

test("tool output has four keys, and its scored values are the receipt's", async () => {
  const server = await serve(pkg);
  const output = await server.submit('cited', submission(WRONG, FINDING));
  const receipt = receiptOf(server.output, output.metadata.evidence_member);
  const { task_id, episode_id, status, validity, verification: signals } = receipt;
  expect(receipt.reward).toBe(0.4);
  expect(output).toEqual({
    blocks: [{ type: 'text', text: expect.stringContaining('tests: fail. The tests did not pass.') }],
    reward: receipt.reward,
    finished: true,
    metadata: { task_id, episode_id, evidence_member: episode_id, status, validity, signals },
  });
  expect(JSON.stringify(receipt)).toContain('secretly');
  expect(JSON.stringify(output)).not.toContain('secretly');
});

test('no response holds a host path', async () => {
  const server = await serve(pkg);
  const texts = [];
  for (const route of ['/describe', '/ors/v1/tasks/toy', '/metrics', '/openapi.json', '/nothing', '/%zz'])
    texts.push((await server.request('GET', route)).text);
  const submit = async () => (await server.call(await server.open('toy'), TOOL, submission(freshFix()))).text;
  texts.push(await submit());
  vi.spyOn(server.kernel.parts.executor, 'run').mockImplementation(async () =>
    fs.readFileSync(path.join(pkg, 'gone')),
  );
  texts.push(await submit(), (await server.request('GET', '/health')).text);
  expect(JSON.parse(texts.at(-2))).toMatchObject({ reward: null, metadata: { status: 'error' } });
  vi.spyOn(server.kernel, 'finalizeAndPublish').mockImplementation(async () =>
    fs.readFileSync(path.join(pkg, 'gone')),
  );
  texts.push(await submit());
  expect(JSON.parse(texts.at(-1)).error.code).toBe('SERVE_HOST_FAULT');
  for (const folder of [process.env.TRVS_TEST_ROOT, process.cwd()])
    expect(texts.join()).not.toContain(folder);
});

test("only the split's tasks are served", async () => {
  const [whole, server] = [await serve(pkg), await serve(pkg, { split: 'train' })];
  const idOf = (name) => whole.kernel.entry(name).task_id;
  expect((await server.request('GET', '/ors/v1/tasks')).body).toEqual({
    tasks: [idOf('toy'), idOf('cited')].sort(),
  });
  for (const task of ['held-out', idOf('held-out')]) {
    const answers = [
      await server.request('GET', `/ors/v1/tasks/${task}`),
      await server.request('GET', `/ors/v1/tasks/${task}/subject`),
      await server.request('POST', '/sessions', { task_id: task }),
    ];
    for (const answer of answers) expect(refusal(answer)).toEqual([404, 'KERNEL_TASK_UNKNOWN']);
    const created = await server.request(
      'POST',
      '/create',
      { task_spec: { name: task } },
      { 'x-session-id': 's' },
    );
    expect(created.status).toBe(404);
  }
  expect((await server.request('POST', '/num_tasks', { split: 'all' })).body).toEqual({ num_tasks: 2 });
  expect((await server.request('POST', '/tasks', { split: 'test' })).status).toBe(400);
});

test.each(['toy', 'cited'])(
  'the prompt of %s depends on it alone, and its example is well formed',
  async (task) => {
    const [server, other] = [await serve(pkg), await serve(pkg, { split: 'train' })];
    await other.submit(task, submission(FIX));
    const { body } = await server.request('GET', `/ors/v1/tasks/${task}`);
    expect((await other.request('GET', `/ors/v1/tasks/${body.task_id}`)).body).toEqual(body);
    expect(body.prompt).not.toMatch(/secretly|answer=2/);
    const example = JSON.parse(/```json\n([\s\S]*)\n```/.exec(body.prompt)[1]);
    expect((await server.submit(task, example)).finished).toBe(true);
  },
);

async function submittedAndLocalReceipts() {
  const [server, output] = [await serve(pkg), scratch()];
  await trvs([
    'eval-one',
    pkg,
    '--task',
    'toy',
    '--output',
    output,
    '--',
    'sh',
    '-c',
    'echo answer=2 >answer.sh',
  ]);
  const [member] = episodesIn(output);
  const patch = fs.readFileSync(path.join(output, member, 'patch.diff'), 'utf8');
  const { metadata } = await server.submit('toy', submission(patch));
  return [receiptOf(server.output, metadata.evidence_member), receiptOf(output, member)];
}

test('one candidate has other trace and episode ids when submitted than when run locally', async () => {
  const [submitted, local] = await submittedAndLocalReceipts();
  expect(submitted).toMatchObject({ patch_id: local.patch_id, task_id: local.task_id, reward: 1 });
  expect(submitted.trace_id).not.toBe(local.trace_id);
  expect(submitted.episode_id).not.toBe(local.episode_id);
});

test('a transport adds no id prefix and no receipt field', async () => {
  const [submitted, local] = await submittedAndLocalReceipts();
  const prefixes = (receipt) => JSON.stringify(receipt).match(/\w+(?=-[0-9a-f]{32})/g);
  expect(Object.keys(submitted)).toEqual(Object.keys(local));
  expect(Object.keys(submitted.execution_facts)).toEqual(Object.keys(local.execution_facts));
  expect(prefixes(submitted)).toEqual(prefixes(local));
});

test('a citation of a binary file is an ordinary failed signal', async () => {
  const citations = [{ path: 'logo.bin', start_line: 1, end_line: 1, quote: '\u0000' }];
  const output = await (await serve(pkg)).submit('cited', submission(FIX, { ...FINDING, citations }));
  expect(output).toMatchObject({ reward: 0.25, metadata: { signals: { citations: 'fail', tests: 'pass' } } });
});

test("a task's subject is an archive that tar reads, with no hidden file", async () => {
  const response = await fetch(`${(await serve(pkg)).url}/ors/v1/tasks/toy/subject`);
  const { stdout } = await run('tar', ['-t'], { input: Buffer.from(await response.arrayBuffer()) });
  expect(stdout.trim().split('\n').sort()).toEqual(['README.md', 'answer.sh', 'logo.bin']);
});
