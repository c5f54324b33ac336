// Source code as a plain tree, which needs no freeing.
import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { MiB } from '../../core/sizes.js';
import type { FileContent } from '../../tree/files.js';

const PACKAGE = '@vscode/tree-sitter-wasm';
const MAX_PARSED_BYTES = MiB;

/** The text from `start` up to `end` becomes `text`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

export class SyntaxNode {
  /** Its parts, without comments. Keywords and punctuation are among them. */
  readonly parts: SyntaxNode[] = [];

  constructor(
    readonly type: string,
    readonly isNamed: boolean,
    /** What it is to its parent, such as `body`. */
    readonly role: string | null,
    readonly start: number,
    readonly end: number,
    readonly source: string,
    readonly parent?: SyntaxNode,
  ) {}

  get text(): string {
    return this.source.slice(this.start, this.end);
  }

  get children(): SyntaxNode[] {
    return this.parts.filter(({ isNamed }) => isNamed);
  }

  /** The innermost first. */
  get ancestors(): SyntaxNode[] {
    return this.parent ? [this.parent, ...this.parent.ancestors] : [];
  }

  field(role: string): SyntaxNode | undefined {
    return this.parts.find((part) => part.role === role);
  }

  /** Itself and all below it, in the order of the text. A node that `isClosed` is listed, but not its parts. */
  all(isClosed: (node: SyntaxNode) => boolean = () => false): SyntaxNode[] {
    const found: SyntaxNode[] = [];
    const waiting: SyntaxNode[] = [this];
    for (let node = waiting.pop(); node; node = waiting.pop()) {
      found.push(node);
      if (node === this || !isClosed(node)) for (const part of node.parts.toReversed()) waiting.push(part);
    }
    return found;
  }

  replacedBy(text: string): Edit {
    return { start: this.start, end: this.end, text };
  }

  /** Its text, after edits inside it. */
  with(edits: Edit[]): string {
    return applyEdits(this.source, edits, this.start, this.end);
  }
}

export function insertion(at: number, text: string): Edit {
  return { start: at, end: at, text };
}

/** An edit inside an earlier one is left out. */
export function applyEdits(source: string, edits: Edit[], from = 0, to = source.length): string {
  let [text, at] = ['', from];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    if (edit.start < at) continue;
    text += source.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return text + source.slice(at, to);
}

const load = createRequire(import.meta.url);
const parsers = new Map<string, Promise<TreeSitter.Parser>>();
let started: Promise<void> | undefined;

async function parserFor(grammar: string): Promise<TreeSitter.Parser> {
  const { Language, Parser } = load(PACKAGE) as typeof TreeSitter;
  started ??= Parser.init();
  await started;
  return new Parser().setLanguage(
    await Language.load(load.resolve(`${PACKAGE}/wasm/tree-sitter-${grammar}.wasm`)),
  );
}

function copyOf(cursor: TreeSitter.TreeCursor, source: string): SyntaxNode {
  const here = (parent?: SyntaxNode): SyntaxNode => {
    const { nodeType, nodeIsNamed, currentFieldName, startIndex, endIndex } = cursor;
    const node = new SyntaxNode(
      nodeType,
      nodeIsNamed,
      currentFieldName,
      startIndex,
      endIndex,
      source,
      parent,
    );
    if (!nodeType.endsWith('comment')) parent?.parts.push(node);
    return node;
  };
  for (let node = here(); ; ) {
    if (cursor.gotoFirstChild()) node = here(node);
    else {
      while (!cursor.gotoNextSibling()) {
        if (!cursor.gotoParent()) return node;
        node = node.parent as SyntaxNode;
      }
      node = here(node.parent);
    }
  }
}

/** Gives nothing for what is no text, or is too long for anyone to have written. */
export async function parse(
  grammar: string,
  content: FileContent | null | undefined,
): Promise<SyntaxNode | undefined> {
  if (!content || content.mode === 'symlink') return undefined;
  if (content.bytes.length > MAX_PARSED_BYTES || !isUtf8(content.bytes)) return undefined;
  const parser = parsers.get(grammar) ?? parserFor(grammar);
  parsers.set(grammar, parser);
  const source = content.bytes.toString();
  const tree = (await parser).parse(source) as TreeSitter.Tree;
  const cursor = tree.walk();
  try {
    return copyOf(cursor, source);
  } finally {
    cursor.delete();
    tree.delete();
  }
}
