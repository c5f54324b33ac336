import { expect, test } from 'vitest';
import { judge } from '../../src/tunnel/judge.js';
import { row } from './support.js';

const LISTED = [{ subject: 'tools/list', status: 200, struck: true }];
const CALLED = { subject: 'tools/call', status: 200, struck: false };
const RED = { ok: false, gate: 3, layer: 'protocol', cause: 'error -32603: the tunnel refuses on purpose' };

function reason(name, reports, { exchanges = LISTED, own = true, ...ending } = {}) {
  const runs = [reports].flat().map((report) => ({
    exitCode: report.ok ? 0 : 1,
    stdout: JSON.stringify(report),
    stderr: '',
    ...ending,
  }));
  return judge(row(name), { own, runs, exchanges, token: 'secret-token', deadlineSeconds: 15 }).reason;
}

function call(dclass, digest, text = 'through-the-tunnel', declared = true) {
  return { ok: true, receipt: { dclass, declared, result_digest: digest }, result: { content: [{ text }] } };
}

test("trvs's own client has to blame the right gate and layer, with the fact from the wire", () => {
  expect(reason('error-at-list', RED)).toBeUndefined();
  expect(reason('error-at-list', { ...RED, gate: 2 })).toMatch(/blamed gate2 protocol, not gate3 protocol/);
  expect(reason('error-at-list', { ...RED, layer: 'http' })).toMatch(/blamed gate3 http/);
  expect(reason('error-at-list', { ...RED, cause: 'it broke' })).toMatch(/leaves out "the tunnel refuses/);
  expect(reason('wrong-id', { ...RED, cause: '' })).toBe('the client gave no cause');
  expect(reason('error-at-list', RED, { exitCode: 2 })).toMatch(/exited 2 without a red report/);
});

test('a crash or a timeout is not a red, whoever wrote the client', () => {
  expect(reason('wrong-id', RED, { own: false, exitCode: 7 })).toBeUndefined();
  expect(reason('wrong-id', RED, { own: false, exitCode: null, signal: 'SIGSEGV' })).toMatch(
    /died of SIGSEGV/,
  );
  expect(reason('wrong-id', RED, { own: false, stderr: 'Request timed out' })).toMatch(/blamed a timeout/);
  expect(reason('no-answer', RED, { own: false, stderr: 'Request timed out' })).toBeUndefined();
});

test('a green has to be complete', () => {
  const tools = { ok: true, tools: ['echo', 'counter', 'now'] };
  const bothPages = [...LISTED, { ...LISTED[0], cursor: '' }];

  expect(reason('empty-cursor', tools, { exchanges: bothPages })).toBeUndefined();
  expect(reason('empty-cursor', tools)).toMatch(/never sent a request for the second page/);
  expect(reason('json-list', { ok: true, tools: ['echo'] })).toMatch(/leaves out "counter"/);
  expect(reason('json-check', { ok: false }, { exitCode: 0 })).toMatch(/without a green report/);
});

test('the arguments in a receipt do not stand for the result', () => {
  const report = { ok: true, receipt: { arguments: { text: 'through-the-tunnel' } }, result: {} };

  expect(reason('json-call', report, { exchanges: [CALLED] })).toMatch(/leaves out through-the-tunnel/);
});

test('receipts have to carry the declared class, and digests that follow the results', () => {
  const twice = { exchanges: [CALLED, CALLED] };

  expect(reason('json-d0-repeats', [call('D0', 'a'), call('D0', 'a')], twice)).toBeUndefined();
  expect(reason('json-d0-repeats', [call('D0', 'a'), call('D0', 'b')], twice)).toMatch(/different digests/);
  expect(reason('json-d0-repeats', [call('D0'), call('D0')], twice)).toMatch(/no result digest/);
  expect(reason('json-d0-repeats', [call('D0', 'a'), call('D0', 'a')], { exchanges: [CALLED] })).toMatch(
    /never reached an answer to tools\/call/,
  );
  expect(reason('json-d1-advances', [call('D1', 'a', '1'), call('D1', 'a', '2')], twice)).toMatch(
    /one digest/,
  );
  expect(reason('json-d1-advances', [call('D1', 'a', '1'), call('D1', 'b', '1')], twice)).toMatch(/1 then 1/);
  expect(reason('json-undeclared-is-d2', call('D2', 'a'), twice)).toMatch(/expected D2, declared false/);
});

test('a printed token, or a request without the configured credential, fails the row', () => {
  expect(reason('bearer-accepted', { ok: true }, { stderr: 'Bearer secret-token' })).toBe(
    'the client printed its token',
  );
  expect(reason('credential-absent', { ...RED, gate: 1, layer: 'auth' })).toMatch(/without its credential/);
});

test("a client's output reaches the reason as one short, printable line", () => {
  const text = reason(
    'json-check',
    { ok: false },
    { stderr: `\u001b[2J\npass  forged\n${'x'.repeat(10_000)}` },
  );

  expect(text).toContain('\\u001b[2J pass forged');
  expect(text.length).toBeLessThan(250);
});
