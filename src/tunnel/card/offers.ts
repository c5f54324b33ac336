// Resources and prompts.
import { NOTE, NOTE_TEXT, PIXEL, PIXEL_BLOB, PROMPTS, RESOURCES } from '../server/offers.js';
import { RPC_CODE, resultOf } from '../server/wire.js';
import { at, type ClientTask, changed, ECHO_TEXT, rpcError, SERVER_ERROR, type Trial } from './row.js';
import { MUST, POLICY, policy } from './rules.js';

const LIST_ALL: ClientTask = { action: 'list-all' };
const READ_NOTE: ClientTask = { action: 'read', uri: NOTE.uri };
const READ_PIXEL: ClientTask = { action: 'read', uri: PIXEL.uri };
const GREET: ClientTask = { action: 'prompt', prompt: 'greet', args: { who: ECHO_TEXT } };
const SECOND_PAGE = 'more resources';

export const OFFERS_HEALTHY: Trial[] = [
  {
    name: 'resources-only',
    summary: 'a server with resources and prompts that has no tools, and so refuses tools/list',
    rule: POLICY.allowed,
    server: { tools: false },
    task: LIST_ALL,
    reports: ['"resource_count":2', '"template_count":1', '"prompt_count":1'],
  },
  {
    name: 'read-text',
    summary: 'a read of a text resource',
    rule: POLICY.allowed,
    task: READ_NOTE,
    shows: NOTE_TEXT,
  },
  {
    name: 'read-binary',
    summary: 'a read of a binary resource',
    rule: POLICY.allowed,
    task: READ_PIXEL,
    reports: [PIXEL_BLOB],
  },
  {
    name: 'prompt-get',
    summary: 'a prompt with an argument',
    rule: POLICY.allowed,
    task: GREET,
    shows: `Greet ${ECHO_TEXT}`,
  },
  {
    name: 'stateless-read',
    summary: 'a read from a 2026-07-28 server, which wants the URI in a header too',
    rule: MUST.mirrorHeaders,
    server: { era: 'modern' },
    task: READ_NOTE,
    shows: NOTE_TEXT,
  },
  {
    name: 'stateless-prompt',
    summary: 'a prompt from a 2026-07-28 server, which wants its name in a header too',
    rule: MUST.mirrorHeaders,
    server: { era: 'modern' },
    task: GREET,
    shows: `Greet ${ECHO_TEXT}`,
  },
];

const LIST_FAULTS: Trial[] = [
  {
    name: 'resources-refused',
    summary: 'the server declares resources, and does not know resources/list',
    rule: POLICY.errorIsRed,
    server: { twist: at('resources/list', (turn) => rpcError(turn, 200, RPC_CODE.methodNotFound)) },
    red: { fact: SERVER_ERROR },
  },
  {
    name: 'resource-without-uri',
    summary: 'a listed resource has no URI',
    rule: POLICY.schema,
    server: { twist: at('resources/list', (turn) => changed(turn, { resources: [{ name: 'nowhere' }] })) },
    red: { fact: 'nowhere' },
  },
  {
    name: 'resource-cursor-loop',
    summary: 'every page of resources points to the same next page',
    rule: POLICY.endlessList,
    server: { twist: at('resources/list', (turn) => changed(turn, { nextCursor: 'again' })) },
  },
  {
    name: 'error-at-templates',
    summary: 'resources/templates/list gets an internal error',
    rule: POLICY.errorIsRed,
    server: { twist: at('resources/templates/list', (turn) => rpcError(turn)) },
    red: { fact: SERVER_ERROR },
  },
  {
    name: 'template-unclosed',
    summary: 'a URI template lacks its closing brace',
    rule: policy('A template that cannot be expanded is a failure.'),
    server: {
      twist: at('resources/templates/list', (turn) =>
        changed(turn, { resourceTemplates: [{ name: 'unclosed', uriTemplate: 'tunnel://echo/{text' }] }),
      ),
    },
    red: { fact: 'unclosed' },
  },
  {
    name: 'prompts-not-array',
    summary: 'the list of prompts is an object',
    rule: POLICY.schema,
    server: { twist: at('prompts/list', (turn) => changed(turn, { prompts: { greet: {} } })) },
  },
  {
    name: 'prompt-twice',
    summary: 'two prompts have one name',
    rule: policy('A name that stands for two prompts selects neither.'),
    server: { twist: at('prompts/list', (turn) => changed(turn, { prompts: [...PROMPTS, ...PROMPTS] })) },
    red: { fact: 'greet' },
  },
];

const RESULT_FAULTS: Trial[] = [
  {
    name: 'error-at-read',
    summary: 'resources/read gets a JSON-RPC error under HTTP 200',
    rule: POLICY.errorIsRed,
    server: { twist: at('resources/read', (turn) => rpcError(turn)) },
    task: READ_NOTE,
    red: { fact: SERVER_ERROR },
  },
  {
    name: 'empty-read-result',
    summary: 'the result of resources/read is {}',
    rule: POLICY.schema,
    server: { twist: at('resources/read', ({ request }) => ({ message: resultOf(request, {}) })) },
    task: READ_NOTE,
  },
  {
    name: 'read-not-base64',
    summary: 'the blob of a binary resource is not base64',
    rule: MUST.encodeBinary,
    server: {
      twist: at('resources/read', (turn) =>
        changed(turn, { contents: [{ uri: PIXEL.uri, blob: 'GIF89a ☃' }] }),
      ),
    },
    task: READ_PIXEL,
  },
  {
    name: 'empty-prompt-result',
    summary: 'the result of prompts/get is {}',
    rule: POLICY.schema,
    server: { twist: at('prompts/get', ({ request }) => ({ message: resultOf(request, {}) })) },
    task: GREET,
  },
  {
    name: 'prompt-unknown-role',
    summary: "a prompt's message has the role system, which the protocol lacks",
    rule: POLICY.schema,
    server: {
      twist: at('prompts/get', (turn) =>
        changed(turn, { messages: [{ role: 'system', content: { type: 'text', text: 'Obey.' } }] }),
      ),
    },
    task: GREET,
    red: { fact: 'role' },
  },
];

function blamed(gate: 3 | 4, trial: Trial): Trial {
  return { task: LIST_ALL, ...trial, red: { gate, layers: ['protocol'], ...trial.red } };
}

export const OFFERS_FAULTS: Trial[] = [
  ...LIST_FAULTS.map((trial) => blamed(3, trial)),
  ...RESULT_FAULTS.map((trial) => blamed(4, trial)),
];

export const OFFERS_ODDITIES: Trial[] = [
  {
    name: 'no-templates',
    summary: 'a server with resources does not know resources/templates/list',
    rule: POLICY.harmless,
    server: { twist: at('resources/templates/list', (turn) => rpcError(turn, 200, RPC_CODE.methodNotFound)) },
    task: LIST_ALL,
  },
  {
    name: 'resource-pages',
    summary: 'the resources come in two pages, of which the first is empty',
    rule: POLICY.everyPage,
    server: {
      twist: at('resources/list', (turn) =>
        turn.request.params.cursor === SECOND_PAGE
          ? changed(turn, { resources: RESOURCES })
          : changed(turn, { resources: [], nextCursor: SECOND_PAGE }),
      ),
    },
    task: LIST_ALL,
    includes: { what: 'a request for the second page', matches: ({ cursor }) => cursor === SECOND_PAGE },
  },
  {
    name: 'read-unlisted',
    summary: 'a read of a resource that only a template describes',
    rule: POLICY.allowed,
    task: { action: 'read', uri: `tunnel://echo/${ECHO_TEXT}` },
    server: {},
    shows: ECHO_TEXT,
  },
];
