import fs from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { evaluate } from '../../src/eval/evaluate.js';
import { evalOne } from '../../src/eval/local.js';
import { readReply } from '../../src/eval/model/reply.js';
import { verifyEpisode } from '../../src/evidence/verify.js';
import { trvs } from '../support/cli.js';
import { FIX, packToy, toyTask } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { call, startModel, troubledSolver } from '../support/model.js';
import { everythingIn, FIXES } from './support.js';

const KEY = 'sk-test-5f2a9c0d41e7';
const [FIXING, SUBMIT] = [call('bash', { command: FIXES }), call('submit')];

let pkg: string;
beforeAll(async () => {
  pkg = await packToy();
});

/** A list of replies is played by turn. */
async function model(script) {
  const server = await startModel(Array.isArray(script) ? ({ turn }) => script[turn] : script);
  onTestFinished(server.close);
  return server;
}

async function play(script, options = {}, given = pkg) {
  const { url, requests } = await model(script);
  const episode = await evalOne(given, {
    model: 'm',
    baseUrl: url,
    apiKey: '',
    output: scratch(),
    ...options,
  });
  const { messages } = JSON.parse(fs.readFileSync(`${episode.folder}/conversation.json`, 'utf8'));
  return { ...episode, requests, messages, ending: episode.agent.termination };
}

test('a model solves a one-shot package through a rate limit, broken streams and bad JSON, and its key is stored nowhere', async () => {
  const { url, requests } = await model(troubledSolver(() => FIX));
  const [output, cache] = [scratch(), scratch()];
  const env = { OPENAI_BASE_URL: url, OPENAI_API_KEY: KEY, XDG_CACHE_HOME: cache };
  const { code, json, stdout, stderr } = await trvs(
    ['eval', pkg, '--model', 'm', '--output', output, '--json'],
    { env },
  );
  const usage = { input_tokens: 300, output_tokens: 30, turns: 3, malformed_calls: 1, retries: 3 };
  expect(code).toBe(0);
  expect(json.episodes).toMatchObject([{ reward: 1, agent: { termination: 'submitted' }, usage }]);
  expect(json.summary).toMatchObject({ usage, endings: { submitted: 1 }, agent_failures: 0 });
  expect(requests[0]).toMatchObject({
    path: '/v1/chat/completions',
    headers: { authorization: `Bearer ${KEY}` },
  });
  expect(everythingIn(output)).toContain('Too many requests for Bearer [redacted OPENAI_API_KEY]');
  expect(everythingIn(output) + everythingIn(cache) + stdout + stderr).not.toContain(KEY);
  expect(await verifyEpisode(output)).toMatchObject({ result: 'closed', executed: true });
});

test('the workspace has no key, no hidden file and no way to the endpoint', async () => {
  const script = ({ turn, headers }) => {
    const command = `env; ls test; echo >/dev/tcp/${headers.host.replace(':', '/')}`;
    return [{ ...call('bash', { command }), content: `Your key is ${KEY}.` }, SUBMIT][turn];
  };
  const { messages, folder } = await play(script, { apiKey: KEY });
  expect(messages[2].content).toMatch(/PATH=.*No such file.*Connection refused/s);
  expect(everythingIn(folder)).not.toContain(KEY);
});

test('a stand-in for a key does not rewrite a patch', async () => {
  const { folder } = await play([call('bash', { command: 'echo EMPTY >a' }), SUBMIT], { apiKey: 'EMPTY' });
  expect(fs.readFileSync(`${folder}/patch.diff`, 'utf8')).toContain('+EMPTY');
});

test('sampling options are sent, each sample has its own seed, and no key is made up', async () => {
  const { url, requests } = await model([SUBMIT]);
  const options =
    '--temperature 0.5 --top-p 0.9 --max-tokens 64 --seed 7 --samples 2 --extra-body {"top_k":3}';
  const words = [
    'eval',
    pkg,
    '--model',
    'm',
    '--base-url',
    `${url}/`,
    '--output',
    scratch(),
    ...options.split(' '),
  ];
  await trvs(words, { env: { OPENAI_API_KEY: '' } });
  expect(requests[0].body).toMatchObject({
    model: 'm',
    temperature: 0.5,
    top_p: 0.9,
    max_tokens: 64,
    top_k: 3,
  });
  expect(requests.map(({ body }) => body.seed).sort()).toEqual([7, 8]);
  expect(requests[0].headers.authorization).toBeUndefined();
});

test('each malformed call, and a reply with none, is answered and counted', async () => {
  const malformed = [
    call('rm'),
    call('a b'),
    call('bash', '[]'),
    call('bash', { cmd: 'ls' }),
    call('submit', { reward: 1 }),
  ];
  const cutOff = { ...call('bash', '{"command": "ec'), finish: 'length' };
  const all = { calls: [...malformed, FIXING].flatMap(({ calls }) => calls) };
  const { reward, usage, messages } = await play([
    { content: 'Let me think.' },
    {},
    cutOff,
    all,
    call('submit', ''),
  ]);
  expect([reward, usage]).toMatchObject([1, { malformed_calls: 6, replies_without_call: 2, turns: 5 }]);
  expect(messages.slice(1).flatMap(({ role, content }) => (role === 'assistant' ? [] : content))).toEqual(
    [
      ...[
        /called no tool/,
        /called no tool/,
        /not JSON: \{"command": "ec.*cut off/,
        /no tool "rm"/,
        /no tool "a b"/,
      ],
      ...[/must be a JSON object/, /no argument cmd/, /Only the server may set reward/, /no output/],
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test("a reply that the server cannot parse is the model's fault, and no outage", async () => {
  const garbled = {
    status: 500,
    body: { error: { message: 'Failed to parse input at pos 22: context size' } },
  };
  const { reward, usage, messages } = await play([garbled, FIXING, SUBMIT]);
  expect([reward, usage.malformed_calls, usage.retries]).toEqual([1, 1, undefined]);
  expect(messages[2].content).toContain('could not be parsed');
});

describe('the workspace is scored as it stands', () => {
  const tooLong = (status, error) => ({ status, body: { error } });
  const ways = {
    "OpenAI's full context": [
      tooLong(400, { code: 'context_length_exceeded', message: 'No.' }),
      {},
      'context_full',
      1,
    ],
    "vLLM's": [
      tooLong(400, { message: "This model's maximum context length is 4096 tokens." }),
      {},
      'context_full',
      1,
    ],
    "llama.cpp's": [
      tooLong(400, { type: 'exceed_context_size_error', message: 'No.' }),
      {},
      'context_full',
      1,
    ],
    'the bound on steps': [FIXING, { maxSteps: 3 }, 'out_of_budget', 3],
    'the bound on steps, spent on nothing': [{ content: 'Hm.' }, { maxSteps: 3 }, 'out_of_budget', 3],
    'the bound on tokens': [FIXING, { tokenBudget: 200 }, 'out_of_budget', 2],
    'the bound on tokens, which the server does not count': [
      { ...FIXING, usage: null },
      { tokenBudget: 111 },
      'out_of_budget',
      2,
    ],
    'a model that only talks': [{ content: 'Done.' }, {}, 'stalled', 11],
  };
  test.each(Object.keys(ways))('after %s', async (way) => {
    const [later, options, ending, turns] = ways[way];
    const episode = await play(({ turn }) => (turn === 0 ? FIXING : later), options);
    expect(episode).toMatchObject({ reward: 1, ending, usage: { turns } });
  });

  test('after the time has run out', async () => {
    const episode = await play([call('bash', { command: `${FIXES}; sleep 4` }), SUBMIT], { agentTimeout: 4 });
    expect(episode).toMatchObject({ reward: 1, ending: 'timed_out' });
  });
});

test('an endpoint that hangs until the time is up is an outage', async () => {
  expect(await play(() => new Promise(() => {}), { agentTimeout: 1 })).toMatchObject({
    reward: null,
    cause: 'outage',
  });
});

test("--max-steps is what the prompt says, and cannot raise a task's own budget", async () => {
  const sealed = await packToy({ mode: 'interactive', tasks: [toyTask({ budget: { steps: 2 } })] });
  expect((await play([SUBMIT], { maxSteps: 300 })).messages[0].content).toContain('You have 300 steps');
  expect((await play(() => FIXING, { maxSteps: 300 }, sealed)).usage.turns).toBe(2);
});

test('an outage that lasts is a null and exit 1, and the same command does only what is left', async () => {
  let isDown = true;
  const { url, requests } = await model(({ turn, body }) =>
    isDown && body.seed === 1 && turn === 1 ? { status: 503 } : [FIXING, SUBMIT][turn],
  );
  const options = '--model m --samples 2 --seed 0 --retry-for 0.1 --json'.split(' ');
  const words = ['eval', pkg, '--base-url', url, '--output', scratch(), ...options];
  const first = await trvs(words);
  expect(first.code).toBe(1);
  expect(first.json.episodes).toMatchObject([{ reward: 1 }, { reward: null, cause: 'outage' }]);
  expect(first.stderr).toContain("toy got no reward: The model's endpoint failed: 503");
  isDown = false;
  requests.length = 0;
  const second = await trvs(words);
  expect([second.code, second.json.reused, requests.map(({ body }) => body.seed)]).toEqual([0, 1, [1, 1]]);
  expect(second.json.summary).toMatchObject({ resolved: 2, usage: { input_tokens: 400 } });
  expect((await trvs([...words, '--temperature', '1'])).json.reused).toBe(0);
});

test('once the endpoint is known to be down, each later episode tries it once', async () => {
  const { url } = await model(() => ({ status: 502 }));
  const results = [];
  const options = { model: 'm', baseUrl: url, output: scratch(), samples: 3, jobs: 1, retryFor: 0.05 };
  await evaluate(pkg, { ...options, onResult: (result) => results.push(result) });
  expect(results.map(({ reward, usage }) => [reward, usage.retries > 0])).toEqual([
    [null, true],
    [null, false],
    [null, false],
  ]);
});

test('a refusal that no retry mends is a null at once, and says what to check', async () => {
  const { reward, error, requests } = await play(() => ({ status: 401 }));
  expect([reward, error, requests.length]).toEqual([
    null,
    expect.stringContaining('Check OPENAI_API_KEY'),
    1,
  ]);
});

test.each([true, false])(
  'a context with no room for the first prompt is a null (tools: %s)',
  async (tools) => {
    const error = { type: 'exceed_context_size_error', message: 'No.' };
    expect(await play(() => ({ status: 400, body: { error } }), { tools })).toMatchObject({
      reward: null,
      error: expect.stringContaining('The first prompt does not fit'),
    });
  },
);

test("a redirect is followed within the endpoint's origin, and no further", async () => {
  const redirectTo = (location) => ({ status: 307, headers: { location } });
  const moved = ({ path, turn }) => (path === '/moved' ? [FIXING, SUBMIT][turn] : redirectTo('/moved'));
  expect(await play(moved)).toMatchObject({ reward: 1 });

  const other = await model([FIXING, SUBMIT]);
  expect(await play(() => redirectTo(`${other.url}/chat/completions`))).toMatchObject({ reward: null });
  expect(other.requests).toEqual([]);
});

test('a kept connection that the server has closed costs no retry', async () => {
  const replies = [FIXING, { fault: 'dropped' }, SUBMIT];
  const { reward, usage } = await play(() => replies.shift(), { retryFor: 0 });
  expect([reward, usage.retries, replies]).toEqual([1, undefined, []]);
});

test("no tool's schema has a bound on length, which llama.cpp fails to turn into a grammar", async () => {
  const { requests, messages } = await play([call('read_file', { path: 'a'.repeat(4097) }), SUBMIT]);
  expect(JSON.stringify(requests[0].body.tools)).not.toMatch(/maxLength|maxItems/);
  expect(messages[2].content).toContain('is longer than 4096 characters');
});

test('a stream that stops short is not taken for a reply, and Retry-After is waited for', async () => {
  const answers = [{ ...call('bash', { command: 'touch half' }), fault: 'short' }, SUBMIT];
  expect(await play(() => answers.shift())).toMatchObject({
    cause: 'empty_patch',
    usage: { retries: 1, turns: 1 },
  });
  answers.push({ status: 429, headers: { 'retry-after': '1' } }, SUBMIT);
  expect((await play(() => answers.shift())).usage.model_seconds).toBeGreaterThan(0.95);
});

test('many episodes wait for the model at once, and each conversation is kept', async () => {
  const waiting = [];
  const { url } = await model(
    () =>
      new Promise((resolve) => {
        if (waiting.push(resolve) === 24)
          for (const [index, answer] of waiting.entries()) answer({ ...SUBMIT, content: `${index}` });
      }),
  );
  const output = scratch();
  const { summary } = await evaluate(pkg, { model: 'm', baseUrl: url, output, samples: 24 });
  expect(summary.endings).toEqual({ submitted: 24 });
  expect(fs.readdirSync(output).filter((name) => name.startsWith('episode-'))).toHaveLength(24);
});

test('--no-tools shows the source and asks for one diff, with a finding where the rubric weighs one', async () => {
  const reply = `Here:\n\`\`\`diff\n${FIX}\`\`\`\n`;
  const { reward, requests, folder } = await play([{ content: reply }], { tools: false });
  expect([reward, requests.length, requests[0].body.tools]).toEqual([1, 1, undefined]);
  expect(requests[0].body.messages[0].content).toMatch(/answer=1.*```diff/s);
  expect(await verifyEpisode(folder)).toMatchObject({ result: 'closed' });

  const finding = {
    summary: 'It was 1.',
    citations: [{ path: 'answer.sh', start_line: 1, end_line: 1, quote: 'answer=1' }],
  };
  const tasks = [toyTask({ reward: 'residency', solution_finding: 'finding.json' })];
  const cited = await packToy({
    tasks,
    files: { 'finding.json': JSON.stringify(finding) },
  });
  const content = `${reply}\`\`\`json\n${JSON.stringify(finding)}\n\`\`\``;
  expect((await play([{ content }], { tools: false }, cited)).reward).toBe(1);
});

test('a server that does not stream is understood', async () => {
  const whole = (name, input) => {
    const message = { content: null, tool_calls: [{ function: { name, arguments: input } }] };
    return { status: 200, body: { choices: [{ message, finish_reason: 'stop' }] } };
  };
  const { reward, usage } = await play([whole('bash', { command: FIXES }), whole('submit', '{}')]);
  expect([reward, usage.input_tokens]).toEqual([1, undefined]);
});

test('any pieces give a reply or a plain error', async () => {
  const piece = fc.record({ content: fc.jsonValue(), tool_calls: fc.jsonValue() }, { requiredKeys: [] });
  const chunk = fc.oneof(
    fc.jsonValue(),
    piece.map((delta) => ({ choices: [{ delta, finish_reason: 'stop' }] })),
  );
  const holds = async (chunks) =>
    typeof (await readReply(chunks).then(
      ({ content }) => content,
      (error) => /^Its answer/.exec(error.message)?.[0],
    )) === 'string';
  await fc.assert(fc.asyncProperty(fc.array(chunk), holds), { seed: 1, numRuns: 300 });
});

test('a changed conversation is seen', async () => {
  const { folder } = await play([FIXING, SUBMIT]);
  fs.appendFileSync(path.join(folder, 'conversation.json'), ' ');
  expect(await verifyEpisode(folder)).toMatchObject({
    result: 'mismatch',
    problems: [expect.stringContaining('conversation.json')],
  });
});

test.each([
  ['', /Give --model, or the agent's command/],
  ['--model m', /--base-url or OPENAI_BASE_URL/],
  ['--model m --base-url localhost:1', /must look like/],
  ['--model m --base-url http://me:secret@127.0.0.1:1', /no user or query/],
  ['--model m --base-url http://127.0.0.1:1 -- true', /not both/],
  ['--model m --base-url http://127.0.0.1:1 --agent-network', /--agent-network goes with an agent's command/],
  ['--top-p 1 -- true', /--top-p goes with --model/],
  ['--model m --extra-body [1]', /a JSON object/],
])('eval %s is refused', async (options, message) => {
  const words = ['eval', pkg, '--output', scratch(), ...options.split(' ').filter(Boolean)];
  const { code, stderr } = await trvs(words, { env: { OPENAI_BASE_URL: '', OPENAI_API_KEY: '' } });
  expect([code, stderr]).toEqual([2, expect.stringMatching(message)]);
});
