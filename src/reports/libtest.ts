// What Rust's test harness prints by default: a section for each test program, and one for each crate's doctests.
import { qualifiedName, Results, type TestReport, type TestStatus } from './results.js';

const START = /^running \d+ tests?$/;
const TEST = /^test (.{1,1000}?)(?: - should panic)? \.\.\. (.*)/s;
const END = /^test result: (?:ok|FAILED)\. (\d+) passed/;
const DOCTEST = /^(.+ - .*?) ?\(line \d+\)/;
const OUTCOME = /^(?:ok$|FAILED$|ignored\b)/;
const STATUSES: Record<string, TestStatus> = { ok: 'pass', FAILED: 'fail', ignored: 'skip' };

interface Section {
  tests: { name: string; status?: TestStatus }[];
  /** What follows the list of tests is what the failed ones printed. */
  isListing: boolean;
}

/** With one thread a test's name is printed before it runs, so what it prints may come before its outcome. */
function readLine(section: Section, line: string): void {
  const [, name, rest = line] = TEST.exec(line) ?? [];
  if (name !== undefined) section.tests.push({ name });
  const last = section.tests.at(-1);
  if (last && !last.status)
    last.status = STATUSES[OUTCOME.exec(rest)?.[0] ?? /ok$|FAILED$/.exec(rest)?.[0] ?? ''];
  if (line === 'failures:' || line === 'successes:') section.isListing = false;
}

/** A doctest is part of the source, so a fix may move, change or remove it. It is listed only when it fails. */
function record(results: Results, { tests }: Section): void {
  for (const { name, status = 'fail' } of tests) {
    const doctest = DOCTEST.exec(name)?.[1];
    if (doctest === undefined || status === 'fail') results.add(qualifiedName('', doctest ?? name), status);
  }
}

export function readLibtest(text: string): TestReport {
  const results = new Results();
  let problem: TestReport['problem'] = 'no_report';
  let section: Section | undefined;
  for (const line of text.split(/\r?\n/)) {
    const end = END.exec(line);
    if (START.test(line) && (!section || section.isListing)) {
      if (section) record(results, section);
      if (section || problem === 'no_report') problem = section ? 'cut_short' : null;
      section = { tests: [], isListing: true };
    } else if (section && end) {
      const passes = section.tests.filter(({ status }) => status === 'pass').length;
      if (passes > Number(end[1])) problem ??= 'malformed';
      record(results, section);
      section = undefined;
    } else if (section?.isListing) readLine(section, line);
  }
  if (section) record(results, section);
  return { results: results.byName, problem: section ? 'cut_short' : problem };
}
