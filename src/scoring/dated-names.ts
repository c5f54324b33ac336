// A test may be named after the day on which it runs. No clock is asked: such a name is known again by its shape.
import type { TestReport } from '../reports/read.js';

const HAS_YEAR = /(?:19|20)\d\d/;
const PART_OF_A_DATE =
  /\d+(?:st|nd|rd|th)?|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*/g;

function shapeOf(name: string): string {
  return name.replace(PART_OF_A_DATE, '#');
}

/** The report, with each known name that it lacks given to a test that differs from that name in a date alone. */
export function withKnownNames(report: TestReport, known: string[]): TestReport {
  const absent = known.filter((name) => !report.results.has(name) && HAS_YEAR.test(name));
  if (absent.length === 0) return report;
  const waiting = new Map<string, string[]>();
  for (const name of absent.toSorted().reverse()) {
    const alike = waiting.get(shapeOf(name)) ?? [];
    waiting.set(shapeOf(name), alike);
    alike.push(name);
  }
  const taken = new Set(known);
  const results = new Map(report.results);
  for (const [name, status] of [...report.results].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const former = !taken.has(name) && HAS_YEAR.test(name) && waiting.get(shapeOf(name))?.pop();
    if (former) results.set(former, status).delete(name);
  }
  return { ...report, results };
}
