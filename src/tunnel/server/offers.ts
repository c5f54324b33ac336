// The resources and the prompt of the healthy server.
import { isObject, type Json, RefusedRequest, RPC_CODE } from './wire.js';

export const NOTE = { uri: 'tunnel://note', name: 'note', mimeType: 'text/plain' };
export const NOTE_TEXT = 'read-through-the-tunnel';
export const PIXEL = { uri: 'tunnel://pixel', name: 'pixel', mimeType: 'image/gif' };
export const PIXEL_BLOB = 'R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=';
export const RESOURCES = [NOTE, PIXEL];
export const TEMPLATES = [{ uriTemplate: 'tunnel://echo/{text}', name: 'echo', mimeType: 'text/plain' }];
export const PROMPTS = [
  { name: 'greet', description: 'Asks for a greeting (D0).', arguments: [{ name: 'who', required: true }] },
];

function invalid(reason: string, problem: string): RefusedRequest {
  return new RefusedRequest(reason, 200, problem, RPC_CODE.invalidParams);
}

export function readResource({ uri }: Json): Json {
  if (uri === PIXEL.uri) return { contents: [{ uri, mimeType: PIXEL.mimeType, blob: PIXEL_BLOB }] };
  const text = uri === NOTE.uri ? NOTE_TEXT : /^tunnel:\/\/echo\/(.*)$/s.exec(String(uri))?.[1];
  if (text === undefined) throw invalid('resource', 'Resource not found');
  return { contents: [{ uri, mimeType: 'text/plain', text }] };
}

export function getPrompt({ name, arguments: given }: Json): Json {
  if (name !== 'greet' || !isObject(given) || typeof given.who !== 'string')
    throw invalid('prompt', 'The prompt is greet, and it needs a string in "who".');
  return { messages: [{ role: 'user', content: { type: 'text', text: `Greet ${given.who}.` } }] };
}
