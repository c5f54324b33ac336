import { isObject, type Json, RefusedRequest, RPC_CODE } from './wire.js';

export const TOOL_FAILURE = 'the tunnel made this tool fail';

const NO_ARGUMENTS = { type: 'object', properties: {} };

export const TOOLS = [
  {
    name: 'echo',
    description: 'Returns its text: the same bytes every time (D0).',
    inputSchema: {
      type: 'object',
      properties: {
        text: { type: 'string' },
        fail: { type: 'boolean', description: 'Answer with a tool error.' },
      },
      required: ['text'],
    },
    outputSchema: { type: 'object', properties: { text: { type: 'string' } }, required: ['text'] },
    annotations: { readOnlyHint: true },
  },
  {
    name: 'counter',
    description: "Counts its own calls: the answer follows the server's state (D1).",
    inputSchema: NO_ARGUMENTS,
    annotations: { readOnlyHint: false, destructiveHint: false },
  },
  {
    name: 'now',
    description: 'Tells the time: the answer is never the same (D2).',
    inputSchema: NO_ARGUMENTS,
    annotations: { readOnlyHint: true },
  },
];

function textResult(text: string): Json {
  return { content: [{ type: 'text', text }] };
}

export function toolError(text: string): Json {
  return { ...textResult(text), isError: true };
}

export function echoed(text: string): Json {
  return { ...textResult(text), structuredContent: { text } };
}

function echo({ text, fail }: Json): Json {
  if (typeof text !== 'string') return toolError('echo needs a string in "text"');
  return fail === true ? toolError(TOOL_FAILURE) : echoed(text);
}

/** The tools of one server, with the state that `counter` reads. */
export class Toolbox {
  #count = 0;

  call({ name, arguments: given }: Json): Json {
    if (name === 'echo') return echo(isObject(given) ? given : {});
    if (name === 'counter') return textResult(String(++this.#count));
    if (name === 'now') return textResult(new Date().toISOString());
    throw new RefusedRequest('tool', 200, 'The tools are echo, counter and now.', RPC_CODE.invalidParams);
  }
}
