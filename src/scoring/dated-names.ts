// A test may be named after the day on which it runs. No clock is asked: such a name is known again by its shape.
import type { TestReport } from '../reports/read.js';

const YEAR = /(?:19|20)\d\d/.source;
const DAY = /\d\d?(?:st|nd|rd|th)?/.source;
const MONTH =
  /(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)/
    .source;
const WEEKDAY = /(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?/.source;
const IN_WORDS = [`(?:${DAY}[ _-])?${MONTH}(?:[ _-]+${DAY}(?![\\d:]))?`, WEEKDAY];
const IN_DIGITS = [
  /\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AP]M)?/.source,
  `${YEAR}(?:[-/._]\\d\\d?){1,2}`,
  `(?:\\d\\d?[-/._]){1,2}${YEAR}`,
  /\d\d?\/\d\d?(?:\/\d\d)?|\d\d-\d\d-\d\d/.source,
  `${YEAR}(?:[01]\\d[0-3]\\d)?`,
];
const DATE = new RegExp(
  `(?<![A-Za-z\\d])(?:${IN_WORDS.join('|')})(?![a-z])|(?<!\\d)(?:${IN_DIGITS.join('|')})(?!\\d)`,
  'g',
);

function shapeOf(name: string): string {
  return name.replace(DATE, '\0');
}

/** The report, with each known name that it lacks given to a test that differs from that name in a date alone. */
export function withKnownNames(report: TestReport, known: string[]): TestReport {
  const absent = known.filter((name) => !report.results.has(name) && shapeOf(name) !== name);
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
    const former = !taken.has(name) && waiting.get(shapeOf(name))?.pop();
    if (former) results.set(former, status).delete(name);
  }
  return { ...report, results };
}
