import { setTimeout as pause } from 'node:timers/promises';
import { TOOLS } from '../server/tools.js';
import { lineOf, MODERN_VERSION, resultOf } from '../server/wire.js';
import { atEraProbe, NO_PROBE, SNOWMAN, splitInsideCharacter } from './oddities.js';
import { WRONG_ID } from './operation-faults.js';
import { at, atAnyRequest, firstHalf, SERVER_ERROR, type Trial } from './row.js';
import { MUST, POLICY, policy } from './rules.js';

const stdio = true;
const SLOW_START_MILLISECONDS = 2000;
const BANNER = 'Server started';
const WITH_BANNER = at('initialize', ({ response }) => ({ pieces: [`${BANNER}\n`, lineOf(response)] }));

export const STDIO_HEALTHY: Trial[] = [
  { name: 'stdio-check', summary: 'a strict server on stdio', rule: MUST.handshake, server: { stdio } },
  {
    name: 'stateless-stdio-check',
    summary: 'a 2026-07-28 server on stdio',
    rule: MUST.requestMeta,
    server: { stdio, era: 'modern' },
  },
];

export const STDIO_FAULTS: Trial[] = [
  {
    name: 'stdio-noise',
    summary: 'a log line on stdout comes before the answer to initialize',
    rule: MUST.cleanStdout,
    server: { stdio, era: 'legacy', twist: WITH_BANNER },
    red: { gate: 2, layers: ['protocol', 'process'], fact: BANNER },
  },
  {
    name: 'stdio-early-exit',
    summary: 'the server exits with an error at the first message',
    rule: POLICY.lostAnswer,
    server: { stdio, twist: atAnyRequest(() => ({ stderr: `${SERVER_ERROR}\n`, ending: 'cut' })) },
    red: { gate: 2, layers: ['process'] },
  },
  {
    name: 'stdio-partial-line',
    summary: 'the server writes half of the list of tools and exits',
    rule: MUST.cleanStdout,
    server: {
      stdio,
      twist: at('tools/list', ({ response }) => ({ pieces: [firstHalf(lineOf(response))], ending: 'cut' })),
    },
    red: { gate: 3, layers: ['process', 'protocol'] },
  },
  {
    name: 'stdio-wrong-id',
    summary: "the response carries another request's id",
    rule: MUST.sameId,
    server: { stdio, twist: WRONG_ID },
    red: { gate: 3, layers: ['protocol'] },
  },
];

export const STDIO_ODDITIES: Trial[] = [
  {
    name: 'stdio-banner-allowed',
    summary: 'a log line on stdout, which the user has allowed',
    rule: policy('What a client passes over at the word of its user, its verdict records.'),
    server: { stdio, era: 'legacy', twist: WITH_BANNER },
    ownOptions: ['--allow-banner'],
    reports: [BANNER],
  },
  {
    name: 'stdio-slow-start',
    summary: 'a server of both eras takes two seconds over its first answer',
    rule: policy('A slow start changes neither the verdict nor the era.'),
    server: {
      stdio,
      era: 'both',
      twist: atAnyRequest(({ response, strikes }) =>
        strikes === 0 ? { pieces: [pause(SLOW_START_MILLISECONDS), lineOf(response)] } : undefined,
      ),
    },
    reports: [MODERN_VERSION],
  },
  {
    name: 'stdio-probe-ignored',
    summary: 'an old server gives no answer at all to the era probe',
    rule: POLICY.allowed,
    server: { stdio, era: 'legacy', twist: atEraProbe(() => ({})) },
    unlessMet: NO_PROBE,
  },
  {
    name: 'stdio-stderr',
    summary: 'the server logs an error on stderr, and answers well',
    rule: policy('Output on stderr is no failure (a SHOULD NOT).'),
    server: {
      stdio,
      twist: at('tools/list', ({ response }) => ({ stderr: 'Error: only a log line\n', message: response })),
    },
  },
  {
    name: 'stdio-split',
    summary: 'a line arrives in two reads, parted inside a character',
    rule: POLICY.allowed,
    server: {
      stdio,
      twist: at('tools/list', ({ request, result }) => ({
        pieces: splitInsideCharacter(
          lineOf(resultOf(request, { ...result, tools: [{ ...TOOLS[0], title: SNOWMAN }] })),
        ),
      })),
    },
  },
];
