// The events of `go test -json`: a JSON object on each line.
import { qualifiedName, Results, type TestReport, type TestStatus } from './results.js';

const ENDS = new Set(['pass', 'fail', 'skip']);

function eventIn(line: string): { action: string; suite: string; test: string | undefined } | undefined {
  if (!line.startsWith('{"') || !line.includes('"Action"')) return undefined;
  try {
    const { Action, Package, Test } = JSON.parse(line);
    if (typeof Action !== 'string' || typeof Package !== 'string') return undefined;
    return { action: Action, suite: Package, test: typeof Test === 'string' ? Test : undefined };
  } catch {
    return undefined;
  }
}

export function readTest2json(text: string): TestReport {
  const results = new Results();
  const hasEnded = new Map<string, boolean>();
  const running = new Set<string>();
  for (const line of text.split('\n')) {
    const event = eventIn(line);
    if (!event) continue;
    const { action, suite, test } = event;
    hasEnded.set(suite, test === undefined && ENDS.has(action));
    if (test === undefined) continue;
    const name = qualifiedName(qualifiedName('', suite), test);
    if (action === 'run') running.add(name);
    else if (ENDS.has(action)) {
      running.delete(name);
      results.add(name, action as TestStatus);
    }
  }
  // A crash or an exit leaves the tests that were under way without an end.
  for (const name of running) results.add(name, 'fail');
  const isWhole = [...hasEnded.values()].every(Boolean);
  return {
    results: results.byName,
    problem: hasEnded.size === 0 ? 'no_report' : isWhole ? null : 'cut_short',
  };
}
