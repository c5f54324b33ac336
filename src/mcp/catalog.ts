// What a server offers, and the lists that it comes in.
import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/client';

/** The lists that have been read to their end, as the server wrote them. */
export interface Catalog {
  tools?: Tool[];
  resources?: Resource[];
  templates?: ResourceTemplateType[];
  prompts?: Prompt[];
  /** The names of tools that are left out, since their `x-mcp-header` is invalid. */
  uncallable?: string[];
}

export type ListName = 'tools' | 'resources' | 'templates' | 'prompts';

export const LISTS = {
  tools: { method: 'tools/list', field: 'tools', noun: 'tool', specType: 'Tool', hasUniqueNames: true },
  resources: {
    method: 'resources/list',
    field: 'resources',
    noun: 'resource',
    specType: 'Resource',
    hasUniqueNames: false,
  },
  templates: {
    method: 'resources/templates/list',
    field: 'resourceTemplates',
    noun: 'template',
    specType: 'ResourceTemplate',
    hasUniqueNames: false,
  },
  prompts: {
    method: 'prompts/list',
    field: 'prompts',
    noun: 'prompt',
    specType: 'Prompt',
    hasUniqueNames: true,
  },
} as const;

export const LISTS_BY_CAPABILITY = {
  tools: ['tools'],
  resources: ['resources', 'templates'],
  prompts: ['prompts'],
} as const;

export type Capability = keyof typeof LISTS_BY_CAPABILITY;

export const CAPABILITIES = Object.keys(LISTS_BY_CAPABILITY) as Capability[];
