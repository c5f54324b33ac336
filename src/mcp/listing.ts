// Gate 3: the lists of what a server offers.
import {
  CAPABILITIES,
  type Capability,
  type Catalog,
  LISTS_BY_CAPABILITY,
  type ListName,
} from './catalog.js';
import { NO_SDK_TIMEOUT } from './deadline.js';
import type { Link } from './link.js';
import { PagedList } from './paged-list.js';
import { isUnknownMethod } from './wire/wire.js';

const WALKERS = {
  tools: 'listTools',
  resources: 'listResources',
  templates: 'listResourceTemplates',
  prompts: 'listPrompts',
} as const;

// A server that takes this long over a page leaves time to prepare for it.
const IDLE_MILLISECONDS = 4;

/** Undefined when the server does not know the method, and `isOptional` allows that. */
async function readList(
  { client, witness }: Link,
  name: ListName,
  isOptional: boolean,
): Promise<Catalog | undefined> {
  const list = new PagedList(name, client.getProtocolEra() === 'modern');
  const options = { ...NO_SDK_TIMEOUT, cacheMode: 'bypass' } as const;
  witness.list = list;
  const idle = setTimeout(() => list.compile(), IDLE_MILLISECONDS);
  try {
    return list.finish(await client[WALKERS[name]](undefined, options));
  } catch (error) {
    const { fault } = witness;
    if (!isOptional || list.isBegun || !fault || !isUnknownMethod(fault)) throw error;
    witness.fault = undefined;
    return undefined;
  } finally {
    clearTimeout(idle);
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
  const declared = CAPABILITIES.filter((name) => capabilities[name]);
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
