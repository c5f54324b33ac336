import { expect, test } from 'vitest';
import { CARD } from '../../src/tunnel/card/card.js';
import { runCard } from '../../src/tunnel/run.js';
import { careless, NODE, namesWith, timeout } from './support.js';

const OLD_ERA = { timeout, skip: ['stateless-*,schema-*,call-unanswered,control'] };
const CONTROLS = CARD.filter(({ group }) => group === 'control').map(({ name }) => name);

function everyCommand(command) {
  return {
    check: `${command} {url} {token}`,
    call: `${command} {url} {tool} {args}`,
    stdio: `${command} {server}`,
    probe: `${command} {url}`,
    login: `${command} {url}`,
    listAll: `${command} {url}`,
    read: `${command} {url} {uri}`,
    prompt: `${command} {url} {prompt} {args}`,
  };
}

test('a client that trusts HTTP 200 fails the rows with an error under it, and no other', async () => {
  const report = await runCard({ ...OLD_ERA, ...careless('trusts-200') });

  expect(namesWith('fail', report)).toEqual([
    'error-at-initialize',
    'notification-error-body',
    'error-at-list',
    'no-result',
    'result-and-error',
    'error-at-call',
  ]);
  expect(report.rows.find(({ name }) => name === 'no-result').reason).toBe(
    'false green: the client exited 0',
  );
  expect(report).toMatchObject({ ok: false, passed: 44 });
});

test('a client that ignores a refused notification fails those two rows, and no other', async () => {
  const report = await runCard({ ...OLD_ERA, ...careless('ignores-notification') });

  expect(namesWith('fail', report)).toEqual(['notification-refused', 'notification-error-body']);
  expect(report.passed).toBe(48);
});

test.each([
  ['0', 'true'],
  ['1', 'false'],
])(
  'a client that always exits %s, and asks nothing, passes no row that it runs in',
  async (_code, command) => {
    const report = await runCard({ timeout, ...everyCommand(command) });

    expect(namesWith('pass', report)).toEqual(CONTROLS);
    expect(namesWith('skip', report)).toEqual([
      ...['json', 'sse'].flatMap((framing) =>
        ['d0-repeats', 'd1-advances', 'undeclared-is-d2'].map((name) => `${framing}-${name}`),
      ),
      'oauth-client-credentials',
      'credential-absent',
      'stdio-banner-allowed',
    ]);
    expect(report.rows.find(({ name }) => name === 'http-500').reason).toMatch(/never reached the fault/);
  },
);

test('a client that does the work and then always gives one exit code fails the rows that expect the other', async () => {
  const { check } = careless('none');
  const only = ['json-check,wrong-id,stream-crlf'];

  const green = await runCard({ timeout, only, check: `${check}; exit 0` });
  const red = await runCard({ timeout, only, check: `${check}; exit 1` });

  expect(namesWith('fail', green)).toEqual(['wrong-id']);
  expect(namesWith('fail', red)).toEqual(['json-check', 'stream-crlf']);
});

test('a client that waits for ever is stopped at the deadline', async () => {
  const report = await runCard({ timeout: 0.2, only: ['no-answer'], check: 'sleep 600 # {url}' });

  expect(report.rows[0].reason).toMatch(
    /^the client did not exit in 0.2 s; its command can take a short timeout/,
  );
});

test('a client that never stops asking is stopped', async () => {
  const loop = `(function ask() { require("http").get(process.argv[1], (reply) => reply.resume().on("end", ask)) })()`;

  const report = await runCard({ timeout, only: ['cursor-loop'], check: `${NODE} -e '${loop}' {url}` });

  expect(report.rows[0].reason).toBe('the client was still asking after 300 requests');
});
