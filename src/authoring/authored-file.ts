// Files that people write: YAML or JSON, checked against a schema, with errors that name the line.
import fs from 'node:fs';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import type * as z from 'zod';
import { describeIssue } from '../core/documents.js';
import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { formatSize, MiB } from '../core/sizes.js';

const MAX_FILE_BYTES = 64 * MiB;
const MAX_PROBLEMS_SHOWN = 10;
const strictUtf8 = new TextDecoder('utf-8', { fatal: true });

type Issue = z.core.$ZodIssue;

const wording: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys')
    return `unknown key ${issue.keys.map((key) => `"${key}"`).join(', ')}; check its spelling`;
  if (issue.input !== undefined) return undefined;
  return issue.code === 'invalid_value' ? `missing; write one of ${issue.values.join(', ')}` : 'missing';
};

function invalid(file: string, problems: { line: number; text: string }[]): TrvsError {
  const shown = problems.slice(0, MAX_PROBLEMS_SHOWN).map(({ line, text }) => `${file}:${line}: ${text}`);
  return new TrvsError('SOURCE_INVALID', shown.join('\n'), { file, line: problems[0]?.line });
}

export function readAuthoredBytes(file: string): Buffer {
  const stat = fs.statSync(file, { throwIfNoEntry: false });
  if (!stat?.isFile())
    throw new TrvsError('SOURCE_NOT_FOUND', `There is no file ${file}. Check the path.`, { file });
  if (stat.size > MAX_FILE_BYTES)
    throw new TrvsError('SOURCE_INVALID', `${file} is larger than ${formatSize(MAX_FILE_BYTES)}.`, { file });
  return fs.readFileSync(file);
}

export function readAuthoredText(file: string): string {
  try {
    return strictUtf8.decode(readAuthoredBytes(file));
  } catch (error) {
    if (codeOf(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new TrvsError('SOURCE_INVALID', `${file} is not UTF-8 text. Save it as UTF-8.`, { file });
  }
}

function offsetOf(document: Document, issue: Issue): number {
  for (let depth = issue.path.length; depth >= 0; depth--) {
    const node = document.getIn(issue.path.slice(0, depth), true);
    const strange =
      issue.code === 'unrecognized_keys' &&
      isMap(node) &&
      node.items.find(({ key }) => String(key) === issue.keys[0]);
    const culprit = strange ? strange.key : node;
    if (isNode(culprit)) return culprit.range?.[0] ?? 0;
  }
  return 0;
}

/** Where text is wanted, `1.10` and `true` mean what was typed. */
function restoreTypedText(document: Document, issues: Issue[]): void {
  for (const issue of issues) {
    const node = document.getIn(issue.path, true);
    const wantsText =
      issue.code === 'invalid_union' || (issue.code === 'invalid_type' && issue.expected === 'string');
    if (wantsText && isScalar(node) && node.source) node.value = node.source;
  }
}

export function readAuthoredFile<T>(file: string, schema: z.ZodType<T>): T {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => Math.max(1, lineCounter.linePos(offset).line);
  const document = parseDocument(readAuthoredText(file), { lineCounter, merge: true, prettyErrors: false });
  const [syntax] = document.errors;
  if (syntax) throw invalid(file, [{ line: lineAt(syntax.pos[0]), text: syntax.message }]);
  const check = (): z.ZodSafeParseResult<T> => {
    try {
      return schema.safeParse(document.toJS({ maxAliasCount: 100_000 }), { error: wording });
    } catch (error) {
      throw invalid(file, [{ line: 1, text: messageOf(error) }]);
    }
  };
  const first = check();
  if (first.success) return first.data;
  restoreTypedText(document, first.error.issues);
  const second = check();
  if (second.success) return second.data;
  throw invalid(
    file,
    second.error.issues.map((issue) => ({
      line: lineAt(offsetOf(document, issue)),
      text: describeIssue(issue),
    })),
  );
}

export function readAuthoredLines<T>(file: string, schema: z.ZodType<T>): T[] {
  return readAuthoredText(file)
    .split('\n')
    .flatMap((text, index) => {
      if (text.trim() === '') return [];
      try {
        const parsed = schema.safeParse(JSON.parse(text), { error: wording });
        if (parsed.success) return [parsed.data];
        throw new Error(parsed.error.issues.map(describeIssue).join('; '));
      } catch (error) {
        throw invalid(file, [{ line: index + 1, text: messageOf(error) }]);
      }
    });
}
