// Tools, resources, templates and prompts, as lines for people.
import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/client';
import type { ListName } from './catalog.js';
import { unforgeable } from './content.js';
import { excerpt, shown } from './fault.js';
import { type Parameter, parametersOf, type Shape } from './schema/parameters.js';

const WIDEST_COLUMN = 40;
const MOST_PARAMETERS = 100;
const MOST_CHOICES = 8;
// Long enough to copy a URI from.
const LONGEST_LABEL = 2000;

interface ShownParameter extends Pick<Parameter, 'name' | 'required' | 'description' | 'default'> {
  type?: string;
}

interface ShownItem {
  /** What the user types to ask for it. */
  label: string;
  /** Shown before the description. */
  note?: string;
  description?: string;
  parameters?: ShownParameter[];
}

function typeText({ types, choices, items }: Shape, isMember = false): string {
  if (choices && choices.length <= MOST_CHOICES) return choices.map((choice) => shown(choice)).join('|');
  const named = (type: string): string => {
    if (type !== 'array' || isMember || items().types.length === 0) return type;
    const member = typeText(items(), true);
    return member.includes('|') ? `(${member})[]` : `${member}[]`;
  };
  return (
    types
      .toSorted((a, b) => Number(a === 'null') - Number(b === 'null'))
      .map(named)
      .join('|') || 'any'
  );
}

function toolParameters(inputSchema: Tool['inputSchema']): ShownParameter[] {
  const readers = [...parametersOf(inputSchema).values()];
  const parameters = readers.slice(0, MOST_PARAMETERS).map((read) => read());
  const rest = readers.length - parameters.length;
  return [
    ...parameters.map((parameter) => ({ ...parameter, type: typeText(parameter) })),
    ...(rest > 0 ? [{ name: `… ${rest} more`, required: true }] : []),
  ];
}

function resourceNote({ name, mimeType }: Resource | ResourceTemplateType): string {
  return mimeType ? `${name} (${mimeType})` : name;
}

const VIEWS = {
  tools: ({ name, description, inputSchema }: Tool): ShownItem => ({
    label: name,
    description,
    parameters: toolParameters(inputSchema),
  }),
  resources: (item: Resource): ShownItem => ({ ...item, label: item.uri, note: resourceNote(item) }),
  templates: (item: ResourceTemplateType): ShownItem => ({
    ...item,
    label: item.uriTemplate,
    note: resourceNote(item),
  }),
  prompts: ({ name, description, arguments: given = [] }: Prompt): ShownItem => ({
    label: name,
    description,
    parameters: given.map(({ name, description, required = false }) => ({ name, description, required })),
  }),
};

function signature({ name, required, type }: ShownParameter): string {
  return `${name}${required ? '' : '?'}${type ? `: ${type}` : ''}`;
}

function briefLines({ label, note, description = '', parameters = [] }: ShownItem, width: number): string[] {
  const [firstLine = ''] = description.trim().split(/[\r\n]/, 1);
  const summary = [note, firstLine].filter(Boolean).join(': ');
  const head = `  ${excerpt(label, LONGEST_LABEL).padEnd(width)}  ${excerpt(summary)}`.trimEnd();
  if (parameters.length === 0) return [head];
  return [head, `  ${' '.repeat(width)}  (${excerpt(parameters.map(signature).join(', '), 1000)})`];
}

function fullLines({ label, note, description, parameters = [] }: ShownItem): string[] {
  const indented = (text: string | undefined, depth: number): string[] =>
    text?.trim() ? [unforgeable(text.trim()).replace(/^/gm, ' '.repeat(depth))] : [];
  const parameterLines = (parameter: ShownParameter): string[] => {
    const fallback = parameter.default === undefined ? '' : ` = ${shown(parameter.default)}`;
    return [`    ${excerpt(signature(parameter), 1000)}${fallback}`, ...indented(parameter.description, 8)];
  };
  return [
    `  ${excerpt(label, LONGEST_LABEL)}`,
    ...indented(note, 4),
    ...indented(description, 4),
    ...(parameters.length > 0 ? ['', ...parameters.flatMap(parameterLines)] : []),
  ];
}

export function itemLines(list: ListName, items: object[], inFull: boolean): string[] {
  const views = items.map(VIEWS[list] as (item: object) => ShownItem);
  if (inFull) return views.flatMap(fullLines);
  const width = views.reduce((most, { label }) => Math.min(WIDEST_COLUMN, Math.max(most, label.length)), 0);
  return views.flatMap((view) => briefLines(view, width));
}
