import { Client, type ElicitResult } from '@modelcontextprotocol/client';
import { type JsonObject, stringifyExact } from './exact-json.js';
import { excerpt } from './fault.js';
import type { HeadStart, Introduction } from './head-start.js';
import type { Wire } from './wire/wire.js';
import { Witness } from './witness.js';

/** The SDK's client, and the witness that it talks through. */
export interface Link {
  client: Client;
  witness: Witness;
}

interface LinkOptions extends Introduction {
  /** Without it there is no era probe, and the handshake is `initialize`. */
  headStart?: HeadStart;
  answer?: JsonObject;
  warn: (message: string) => void;
}

export function newLink(
  wire: Wire,
  { clientInfo, capabilities, headStart, answer, warn }: LinkOptions,
): Link {
  const client = new Client(clientInfo, {
    capabilities,
    versionNegotiation: { mode: headStart ? 'auto' : 'legacy' },
    listMaxPages: 0,
    logger: { warn: (message) => warn(excerpt(String(message).replace('[mcp-sdk] ', ''), 400)) },
  });
  if (answer) {
    const content = JSON.parse(stringifyExact(answer)) as ElicitResult['content'];
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content }));
  }
  return { client, witness: new Witness(wire, headStart) };
}
