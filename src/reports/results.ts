import { sha256 } from '../core/ids.js';
import { printableLine } from '../core/text.js';
import { WORKSPACE } from '../tree/files.js';

export type TestStatus = 'pass' | 'fail' | 'skip';

export interface TestReport {
  /** Each test by its name. What was read before a problem is kept. */
  results: Map<string, TestStatus>;
  problem: 'no_report' | 'cut_short' | 'doubled' | 'malformed' | null;
}

const MAX_NAME_LENGTH = 300;
const DIGEST_LENGTH = 12;

/** A name under its group, on one line. A long one ends in a digest, so it stays distinct. */
export function qualifiedName(group: string, name: string): string {
  const own = printableLine(name.trim().replaceAll(`${WORKSPACE}/`, '')) || '(unnamed)';
  const whole = (group === '' ? own : `${group} > ${own}`).toWellFormed();
  if (whole.length <= MAX_NAME_LENGTH) return whole;
  const start = whole.slice(0, MAX_NAME_LENGTH - DIGEST_LENGTH - 1).toWellFormed();
  return `${start}…${sha256(whole).slice(0, DIGEST_LENGTH)}`;
}

/** Collects results. Names repeat in most suites, so the second of a name is `name (2)`, and so on. */
export class Results {
  readonly byName = new Map<string, TestStatus>();
  readonly #occurrences = new Map<string, number>();

  add(name: string, outcome: TestStatus): void {
    let occurrence = this.#occurrences.get(name) ?? 1;
    let key = name;
    while (this.byName.has(key)) key = `${name} (${++occurrence})`;
    if (occurrence > 1) this.#occurrences.set(name, occurrence);
    this.byName.set(key, outcome);
  }
}
