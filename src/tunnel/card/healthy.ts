import { TOOL_FAILURE, TOOLS } from '../server/tools.js';
import { CALL_ECHO, CALL_NOW, ECHO_TEXT, type OwnAnswer, type Trial } from './row.js';
import { MUST, POLICY } from './rules.js';

export const TOOL_NAMES = TOOLS.map(({ name }) => JSON.stringify(name));

function classProblem(reports: OwnAnswer[], dclass: string, declared: boolean): string | undefined {
  const wrong = reports.find(({ receipt }) => receipt?.dclass !== dclass || receipt.declared !== declared);
  if (!wrong) return undefined;
  const said = `${wrong.receipt?.dclass}, declared ${wrong.receipt?.declared}`;
  return `the receipt says ${said}; expected ${dclass}, declared ${declared}`;
}

function digestProblem(reports: OwnAnswer[], distinct: number): string | undefined {
  const digests = reports.map(({ receipt }) => receipt?.result_digest);
  if (digests.some((digest) => typeof digest !== 'string' || !digest))
    return 'a receipt has no result digest';
  if (new Set(digests).size === distinct) return undefined;
  return distinct === 1 ? 'equal results got different digests' : 'different results got one digest';
}

function countProblem(reports: OwnAnswer[]): string | undefined {
  const counts = reports.map(({ result }) => result?.content?.[0]?.text).join(' then ');
  return counts === '1 then 2' ? undefined : `two calls of counter gave ${counts}; expected 1 then 2`;
}

const IN_EACH_FRAMING: Trial[] = [
  { name: 'check', summary: 'the handshake with a strict server', rule: MUST.handshake },
  {
    name: 'list',
    summary: 'the list of tools',
    rule: MUST.bothFramings,
    task: { action: 'list' },
    reports: TOOL_NAMES,
  },
  { name: 'call', summary: 'a D0 call', rule: MUST.bothFramings, task: CALL_ECHO, shows: ECHO_TEXT },
  {
    name: 'd0-repeats',
    summary: 'two D0 calls have one digest',
    rule: POLICY.receipt,
    task: { ...CALL_ECHO, dclass: 'D0' },
    receipts: {
      calls: 2,
      problem: (reports) => classProblem(reports, 'D0', true) ?? digestProblem(reports, 1),
    },
  },
  {
    name: 'd1-advances',
    summary: "two D1 calls follow the server's state",
    rule: POLICY.receipt,
    task: { action: 'call', tool: 'counter', args: {}, dclass: 'D1' },
    receipts: {
      calls: 2,
      problem: (reports) =>
        classProblem(reports, 'D1', true) ?? countProblem(reports) ?? digestProblem(reports, 2),
    },
  },
  {
    name: 'undeclared-is-d2',
    summary: 'a call with no declared class is D2',
    rule: POLICY.receipt,
    task: CALL_NOW,
    receipts: { calls: 1, problem: (reports) => classProblem(reports, 'D2', false) },
  },
  {
    name: 'tool-error',
    summary: 'a tool error reaches the operator',
    rule: POLICY.toolErrorShown,
    task: { ...CALL_ECHO, args: { text: ECHO_TEXT, fail: true } },
    red: { gate: 4, layers: ['tool'] },
    shows: TOOL_FAILURE,
  },
];

export const HEALTHY: Trial[] = [
  ...['json', 'sse'].flatMap((framing) =>
    IN_EACH_FRAMING.map((trial) => ({
      ...trial,
      name: `${framing}-${trial.name}`,
      summary: `${trial.summary}, in ${framing.toUpperCase()} framing`,
      server: { sse: framing === 'sse' },
    })),
  ),
  {
    name: 'bearer-accepted',
    summary: 'a server that wants the token on every request',
    rule: MUST.sendToken,
    credential: 'token',
  },
];
