// What is kept of an outside agent, whose fault its failure is, and the export of conversations.
import fs from 'node:fs';
import path from 'node:path';
import { afterEach, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { evaluate } from '../../src/eval/evaluate.js';
import { verifyEpisode } from '../../src/evidence/verify.js';
import { trvs } from '../support/cli.js';
import { packToy } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { call, startModel } from '../support/model.js';
import { everythingIn, FIXES, runLocally } from './support.js';

let pkg: string;
beforeAll(async () => {
  pkg = await packToy();
});
afterEach(() => vi.unstubAllEnvs());

test('a crash that left no work is run again, and every other 0 is reused', async () => {
  const agent = ['sh', '-c', 'case $TRVS_SAMPLE in 0) exit 1;; 1) echo >notes; exit 1;; esac'];
  const options = { agent, output: scratch(), samples: 3 };
  const { summary } = await evaluate(pkg, options);
  expect(summary).toMatchObject({ mean_reward: 0, causes: { agent_crashed: 2, empty_patch: 1 } });
  expect((await evaluate(pkg, options)).reused).toBe(2);
});

test('exit 75 says that the fault was not its own', async () => {
  const { code, json } = await trvs([
    'eval',
    pkg,
    '--output',
    scratch(),
    '--json',
    '--',
    'sh',
    '-c',
    `${FIXES}; exit 75`,
  ]);
  expect([code, json.episodes]).toMatchObject([
    1,
    [{ reward: null, cause: 'outage', error: expect.stringContaining('75') }],
  ]);
});

test('an agent whose own sandbox cannot nest is told so', async () => {
  expect((await runLocally(pkg, 'unshare -U true || true')).log).toContain('cannot nest');
});

test.each(['bubblewrap', 'none'])(
  'with the sandbox %s, files in $TRVS_ARTIFACTS are kept, less secrets and links',
  async (sandbox) => {
    vi.stubEnv('MY_KEY', 'a-long-secret-value');
    const outside = path.join(writeFiles(scratch(), { file: 'of the host' }), 'file');
    const agent = `cd "$TRVS_ARTIFACTS"; mkdir logs; echo "<$MY_KEY>" >logs/a.txt; printf '\\377\\0' >receipt.json
    echo null >"$TRVS_FINDING"; ln -s ${outside} link; ln -s ${path.dirname(outside)} folder; mkfifo pipe`;
    const { folder, log, cause } = await runLocally(pkg, agent, { agentEnv: ['MY_KEY'], sandbox });
    expect(fs.readdirSync(folder).filter((name) => name.startsWith('agent-file'))).toEqual([
      'agent-file.logs%2Fa.txt',
      'agent-file.receipt.json',
    ]);
    expect(fs.readFileSync(`${folder}/agent-file.logs%2Fa.txt`, 'utf8')).toBe('<[redacted MY_KEY]>\n');
    expect([...fs.readFileSync(`${folder}/agent-file.receipt.json`)]).toEqual([255, 0]);
    expect([cause, log]).toEqual(['empty_patch', expect.stringMatching(/Not kept.*folder, link, pipe/)]);
    expect(everythingIn(folder)).not.toContain('of the host');
    expect((await verifyEpisode(folder)).result).toBe('closed');
    expect((await trvs(['show', folder, '--full'])).stdout).toMatch(
      /agent-file.logs%2Fa.txt {2}20 B\n.*redacted/,
    );
  },
);

async function exported(...words) {
  const file = path.join(scratch(), 'chats.jsonl');
  const { code, json } = await trvs(['export', ...words, '--output', file, '--json']);
  const lines = fs.existsSync(file)
    ? fs
        .readFileSync(file, 'utf8')
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line))
    : null;
  return { code, json, lines };
}

test("an outside agent's conversation.json is counted, shown and exported", async () => {
  const messages = [
    { role: 'user', content: 'Mend it.' },
    { role: 'assistant', content: 'At once.' },
  ];
  const own = {
    messages: [...messages.map((one) => ({ ...one, extra: 1 })), { role: 'exit' }],
    usage: { prompt_tokens: 1200, completion_tokens: 7 },
  };
  const { folder, usage } = await runLocally(
    pkg,
    `${FIXES}; echo '${JSON.stringify(own)}' >$TRVS_ARTIFACTS/conversation.json`,
  );
  expect(usage).toEqual({ seconds: expect.any(Number), turns: 1, input_tokens: 1200, output_tokens: 7 });
  expect((await trvs(['show', folder])).stdout).toMatch(/Conversation.*At once\..*1,200 tokens in, 7 out/s);
  expect((await exported(folder)).lines).toEqual([{ messages }]);
  const broken = await runLocally(pkg, `${FIXES}; echo '{' >$TRVS_ARTIFACTS/conversation.json`);
  expect([broken.reward, broken.log]).toEqual([1, expect.stringContaining('holds no list of chat messages')]);
  expect(await exported(broken.folder)).toMatchObject({
    code: 1,
    json: { error: { code: 'EXPORT_EMPTY' } },
    lines: null,
  });
});

test('export writes the episodes that pass its filter, and never one without a reward', async () => {
  const fixing = (seed) => ({
    ...call('bash', { command: seed < 2 ? FIXES : 'true' }),
    content: `Try ${seed}.`,
  });
  const model = await startModel(({ turn, body: { seed } }) =>
    seed === 3 && turn > 0 ? { status: 400 } : [fixing(seed), call('submit')][turn],
  );
  onTestFinished(model.close);
  const output = scratch();
  await evaluate(pkg, { model: 'm', baseUrl: model.url, output, samples: 4, seed: 0 });
  const tries = async (...words) =>
    (await exported(output, ...words)).lines?.map(({ messages }) => messages[1].content).sort();
  expect(await tries(output)).toEqual(['Try 0.', 'Try 1.']);
  expect(await tries('--min-reward', '0')).toEqual(['Try 0.', 'Try 1.', 'Try 2.']);
  expect(await tries('--cause', 'empty_patch', '--cause', 'outage')).toEqual(['Try 2.']);
  expect(await tries('--task', 'other')).toBeUndefined();

  const [plain] = (await exported(output)).lines;
  expect(Object.keys(plain)).toEqual(['messages', 'tools']);
  expect(plain.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant']);
  const { json, lines } = await exported(output, '--max-per-task', '1', '--ids', '--parsed-arguments');
  expect([json, lines]).toMatchObject([{ written: 1, filtered_out: 3 }, [{ task: 'toy', reward: 1 }]]);
  expect(lines[0].messages[1].tool_calls[0].function.arguments).toEqual({ command: FIXES });
  expect((await trvs(['export', output, '--output', `${output}/run.jsonl`])).code).toBe(2);
});
