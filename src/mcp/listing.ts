// Gate 3: the lists of what a server offers.
import type { Client } from '@modelcontextprotocol/client';
import { type Catalog, type ListName, PagedList } from './paged-list.js';
import { isUnknownMethod } from './wire/wire.js';
import { NO_SDK_TIMEOUT, type Witness } from './witness.js';

export const LISTS_BY_CAPABILITY = {
  tools: ['tools'],
  resources: ['resources', 'templates'],
  prompts: ['prompts'],
} as const;

const WALKERS = {
  tools: 'listTools',
  resources: 'listResources',
  templates: 'listResourceTemplates',
  prompts: 'listPrompts',
} as const;

export type Capability = keyof typeof LISTS_BY_CAPABILITY;

export interface Link {
  client: Client;
  witness: Witness;
}

/** Undefined when the server does not know the method, and `isOptional` allows that. */
async function readList(
  { client, witness }: Link,
  name: ListName,
  isOptional: boolean,
): Promise<Catalog | undefined> {
  const list = new PagedList(name, client.getProtocolEra() === 'modern');
  const options = { ...NO_SDK_TIMEOUT, cacheMode: 'bypass' } as const;
  witness.list = list;
  try {
    return list.finish(await client[WALKERS[name]](undefined, options));
  } catch (error) {
    const { fault } = witness;
    if (!isOptional || list.isBegun || !fault || !isUnknownMethod(fault)) throw error;
    witness.fault = undefined;
    return undefined;
  }
}

/** Some servers serve tools that they do not declare. The SDK would report none without asking. */
async function readUndeclaredTools(
  link: Link,
  warn: (message: string) => void,
): Promise<Catalog | undefined> {
  const capabilities = link.client.getServerCapabilities() ?? {};
  capabilities.tools = {};
  const found = await readList(link, 'tools', true);
  warn(`the server declares no tools${found ? ', but lists them when asked' : ''}`);
  return found;
}

/**
 * Reads the lists of one capability or, without `wanted`, of all that the server declares.
 * All are also read of a server that lacks the wanted one, since a green has to rest on something.
 */
export async function readCatalog(
  link: Link,
  wanted: Capability | undefined,
  warn: (message: string) => void,
): Promise<Catalog> {
  const capabilities = link.client.getServerCapabilities() ?? {};
  const declared = (Object.keys(LISTS_BY_CAPABILITY) as Capability[]).filter((name) => capabilities[name]);
  if (!capabilities.tools && (wanted === 'tools' || declared.length === 0)) {
    const found = await readUndeclaredTools(link, warn);
    if (found) return found;
  }
  const isWanted = wanted !== undefined && declared.includes(wanted);
  const catalog: Catalog = isWanted ? {} : { tools: [] };
  for (const capability of isWanted ? [wanted] : declared) {
    // Many servers that have resources and no templates leave that method out.
    for (const name of LISTS_BY_CAPABILITY[capability])
      Object.assign(catalog, (await readList(link, name, name === 'templates')) ?? { templates: [] });
  }
  return catalog;
}
