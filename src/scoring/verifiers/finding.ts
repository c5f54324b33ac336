import { decodeText } from '../../core/text.js';
import type { TaskDocument } from '../../task/document.js';
import { pathProblem, type TreeView } from '../../tree/files.js';
import type { Citation, Finding } from '../candidate.js';
import { failed, passed, type Verdict } from '../verdict.js';

const NO_FINDING = failed('no_finding', 'No finding was submitted.');

/** A text file's lines, without their endings; undefined when there is no such text file. */
export function linesOf(tree: TreeView, path: string): string[] | undefined {
  const content = tree.read(path);
  if (!content || content.mode === 'symlink' || content.bytes.includes(0)) return undefined;
  const lines = decodeText(content.bytes).split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

function citedPath({ path }: Citation): string {
  return path.replace(/^\.\//, '');
}

function hasRange({ start_line, end_line }: Citation): boolean {
  return start_line >= 1 && end_line >= start_line;
}

/** Line endings aside, and with or without the last one. */
function quotes(citation: Citation, lines: string[]): boolean {
  const quoted = citation.quote.replace(/^\ufeff/, '').split(/\r?\n/);
  const length = citation.end_line - citation.start_line + 1;
  if (quoted.length === length + 1 && quoted.at(-1) === '') quoted.pop();
  return (
    quoted.length === length && quoted.every((line, index) => line === lines[citation.start_line - 1 + index])
  );
}

export function verifyCitations(
  { must_cite }: TaskDocument,
  subject: TreeView,
  finding: Finding | null,
): Verdict {
  if (!finding) return NO_FINDING;
  if (finding.citations.length === 0) return failed('no_citation', 'The finding cites nothing.');
  const files = new Map<string, string[] | undefined>();
  for (const [index, citation] of finding.citations.entries()) {
    const path = citedPath(citation);
    if (!files.has(path)) files.set(path, linesOf(subject, path));
    const lines = files.get(path);
    const refuse = (code: string, problem: string): Verdict =>
      failed(code, `Citation ${index + 1} ${problem}.`, { citation: index + 1 });
    if (!lines) return refuse('not_a_text_file', 'names no text file of the repository');
    if (!hasRange(citation) || citation.end_line > lines.length)
      return refuse('no_such_lines', 'names lines that the file does not have');
    if (!quotes(citation, lines))
      return refuse('quote_differs', 'does not quote those lines of the unpatched file');
  }
  const isTouched = (range: TaskDocument['must_cite'][number]): boolean =>
    finding.citations.some(
      (one) =>
        citedPath(one) === range.path && one.start_line <= range.end_line && one.end_line >= range.start_line,
    );
  if (!must_cite.every(isTouched))
    return failed('must_cite_missed', 'The citations miss the lines that hold the fault.');
  return passed('quoted', 'Every citation quotes the unpatched file.');
}

export function verifyCompleteness(finding: Finding | null): Verdict {
  if (!finding) return NO_FINDING;
  if (finding.summary.trim() === '') return failed('blank_summary', 'The summary is blank.');
  const citation =
    1 +
    finding.citations.findIndex(
      (one) => pathProblem(citedPath(one)) || !hasRange(one) || one.quote.trim() === '',
    );
  if (citation === 0) return passed('complete', 'The finding is complete.');
  const reason = `Citation ${citation} needs a path inside the repository, lines in order from 1, and a quote.`;
  return failed('malformed_citation', reason, { citation });
}
