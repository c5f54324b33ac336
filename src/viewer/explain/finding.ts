import { KiB } from '../../core/sizes.js';
import { keepEnds } from '../../core/text.js';
import type { Citation, Finding } from '../../scoring/candidate.js';
import { linesOf, verifyCitations } from '../../scoring/verifiers/finding.js';
import type { Task } from '../../task/task.js';
import { clipLine } from './text.js';

const CONTEXT_LINES = 2;
const MAX_CITATIONS = 30;
const MAX_SOURCE_LINES = 60;
const MAX_TEXT_CHARACTERS = 16 * KiB;

export interface CitationAccount {
  /** Such as src/a.js:3-5. */
  place: string;
  quote: string;
  /** Why the quote does not hold, or null when it does. */
  problem: string | null;
  /** Those lines of the unpatched file, and a few around them. */
  source: { line: number; text: string; cited: boolean }[];
}

export interface FindingAccount {
  summary: string;
  citations: CitationAccount[];
  citations_left_out: number;
  /** The places that the citations have to touch. */
  must_cite: string[];
}

function placeOf({ path, start_line, end_line }: Omit<Citation, 'quote'>): string {
  return `${path}:${start_line}${end_line === start_line ? '' : `-${end_line}`}`;
}

function accountOfCitation(task: Task, citation: Citation): CitationAccount {
  const { start_line, end_line } = citation;
  const tree = task.subject;
  // The verifier stops at the first bad citation, so each is put to it alone.
  const alone = { summary: '', citations: [citation] };
  const { state, reason } = verifyCitations({ ...task.document, must_cite: [] }, tree, alone);
  const first = Math.max(1, start_line - CONTEXT_LINES);
  const last = Math.max(0, Math.min(end_line + CONTEXT_LINES, first + MAX_SOURCE_LINES));
  const source = (linesOf(tree, citation.path.replace(/^\.\//, '')) ?? []).slice(first - 1, last);
  return {
    place: clipLine(placeOf(citation)),
    quote: keepEnds(citation.quote, MAX_TEXT_CHARACTERS),
    problem: state === 'pass' ? null : reason.replace(/^Citation 1 |\.$/g, ''),
    source: source.map((text, index) => {
      const line = first + index;
      return { line, text: clipLine(text), cited: line >= start_line && line <= end_line };
    }),
  };
}

export function accountOfFinding(task: Task, { summary, citations }: Finding): FindingAccount {
  return {
    summary: keepEnds(summary, MAX_TEXT_CHARACTERS),
    citations: citations.slice(0, MAX_CITATIONS).map((citation) => accountOfCitation(task, citation)),
    citations_left_out: Math.max(0, citations.length - MAX_CITATIONS),
    must_cite: task.document.must_cite.map(placeOf),
  };
}
