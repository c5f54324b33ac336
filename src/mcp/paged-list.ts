import { specTypeSchemas, type Tool, UriTemplate } from '@modelcontextprotocol/client';
import * as z from 'zod';
import { messageOf } from '../core/errors.js';
import { type Catalog, LISTS, type ListName } from './catalog.js';
import { isObject, type JsonObject, withExactNumbers } from './exact-json.js';
import { excerpt, Fault, shown } from './fault.js';
import { describeIssue } from './sdk-fault.js';
import { REPLY_LIMIT, type ResultMessage, tooLarge } from './wire/wire.js';

const MOST_PAGES = 2000;
const WORTH_COMPILING = 200;

/** The specification's schema, without its walk through each parameter to find that parsed JSON is JSON. */
function itemSchema(specType: (typeof LISTS)[ListName]['specType']): z.ZodType {
  const schema = specTypeSchemas[specType] as unknown as z.ZodObject;
  const inputSchema = schema.shape.inputSchema as z.ZodObject | undefined;
  const properties = z.custom(isObject, 'expected an object').optional();
  return inputSchema ? schema.extend({ inputSchema: inputSchema.extend({ properties }) }) : schema;
}

/** Takes the pages of one list, and holds each to the specification. */
export class PagedList {
  private readonly items: JsonObject[] = [];
  /** The names of the tools that the SDK was given to judge. */
  private readonly handedOver = new Set<unknown>();
  readonly kind: (typeof LISTS)[ListName];
  private schema: z.ZodType;
  private isCompiled = false;
  private readonly names = new Set<unknown>();
  private readonly cursors = new Set<unknown>();
  private size = 0;

  constructor(
    private readonly name: ListName,
    private readonly isStateless: boolean,
  ) {
    this.kind = LISTS[name];
    this.schema = itemSchema(this.kind.specType);
  }

  /**
   * Keeps a page's items, and returns the page without them. The SDK would check each twice more, round
   * its long numbers and drop the fields that it does not know.
   */
  take({ result, text }: ResultMessage): JsonObject {
    const { field } = this.kind;
    const items = result[field];
    if (!Array.isArray(items))
      throw this.fault(`result is malformed: ${field} is not an array (${shown(items)})`);
    this.assertProgress(result.nextCursor, text.length);
    if (this.items.length + items.length >= WORTH_COMPILING) this.compile();
    for (const item of items) this.assertSound(item);
    const exact = withExactNumbers(text, { result }) as { result: Record<string, JsonObject[]> };
    for (const item of exact.result[field] ?? []) this.items.push(item);
    // Only the SDK knows the rules for x-mcp-header. It leaves out a tool that breaks them.
    const forSdk = this.name === 'tools' && text.includes('x-mcp-header') ? items : [];
    for (const { name } of forSdk) this.handedOver.add(name);
    return { ...result, [field]: forSdk };
  }

  get isBegun(): boolean {
    return this.size > 0;
  }

  /** The whole list, given what the SDK made of its pages. */
  finish({ tools }: JsonObject): Catalog {
    if (this.handedOver.size === 0) return { [this.name]: this.items };
    for (const { name } of tools as Tool[]) this.handedOver.delete(name);
    const usable = (this.items as Tool[]).filter(({ name }) => !this.handedOver.has(name));
    return { tools: usable, uncallable: [...this.handedOver] as string[] };
  }

  /** Generates code for the items' schema, which pays for a long list, and is free while a slow one is awaited. */
  compile(): void {
    if (!this.isCompiled) this.schema = z.compile(this.schema);
    this.isCompiled = true;
  }

  private fault(problem: string): Fault {
    return new Fault('protocol', `${this.kind.method} ${problem}`);
  }

  private assertProgress(cursor: unknown, size: number): void {
    if (this.cursors.has(cursor))
      throw this.fault(`pagination loops: the cursor ${shown(cursor)} came twice`);
    if (cursor !== undefined) this.cursors.add(cursor);
    if (this.cursors.size >= MOST_PAGES)
      throw this.fault(`pagination does not end: a new cursor on each of ${MOST_PAGES} pages`);
    this.size += size;
    if (this.size > REPLY_LIMIT) throw tooLarge(`the list of ${this.name}`);
  }

  private assertSound(item: unknown): void {
    const { noun, hasUniqueNames } = this.kind;
    if (!isObject(item) || typeof item.name !== 'string' || (hasUniqueNames && !item.name))
      throw this.fault(`has a ${noun} with no name: ${shown(item)}`);
    if (hasUniqueNames && this.names.size === this.names.add(item.name).size)
      throw this.fault(`has a duplicate ${noun} name: ${shown(item.name)} came twice`);
    const problem = this.problemWith(item);
    if (problem) throw this.fault(`has a malformed ${noun}, ${shown(item.name)}: ${excerpt(problem)}`);
  }

  private problemWith(item: JsonObject): string | undefined {
    const error = z.validate(this.schema, item) ? undefined : this.schema.safeParse(item).error;
    if (error) return describeIssue(error.issues[0] as z.core.$ZodIssue);
    if (this.name === 'templates') return problemWithTemplate(item.uriTemplate as string);
    const { outputSchema } = item as Tool;
    if (this.name !== 'tools' || this.isStateless || !outputSchema || outputSchema.type === 'object') return;
    return 'outputSchema.type: before 2026-07-28 it has to be "object"';
  }
}

function problemWithTemplate(template: string): string | undefined {
  try {
    new UriTemplate(template);
    return undefined;
  } catch (error) {
    return `uriTemplate: ${messageOf(error)}`;
  }
}
