import { readJunit } from './junit.js';
import type { TestReport } from './results.js';
import { readTap } from './tap.js';

export type { TestReport, TestStatus } from './results.js';

/** Reads a report test by test, from among whatever else was printed. Never throws. */
export function readReport(format: 'tap' | 'junit', text: string): TestReport {
  return format === 'tap' ? readTap(text) : readJunit(text);
}

/** The format in which some output reports tests. A whole report counts for more than a part of one. */
export function detectFormat(text: string): 'tap' | 'junit' | undefined {
  const found = (['tap', 'junit'] as const)
    .map((format) => ({ format, ...readReport(format, text) }))
    // A lone `ok` is a word, not a report.
    .filter(
      ({ results, problem }) =>
        results.size > 0 && !(problem && results.has('(unnamed)') && results.size === 1),
    );
  return (found.find(({ problem }) => problem === null) ?? found[0])?.format;
}
