// The one document of `rspec --format json`.
import * as z from 'zod';
import { qualifiedName, Results, type TestReport } from './results.js';

const STATUSES = { passed: 'pass', failed: 'fail', pending: 'skip' } as const;

const documentSchema = z.object({
  examples: z.array(
    z.object({
      id: z.string().optional(),
      file_path: z.string(),
      full_description: z.string(),
      status: z.enum(['passed', 'failed', 'pending']),
    }),
  ),
});

/** An example with no title is named after its last matcher, which can print an object's address. */
function nameOf(file: string, description: string): string {
  return qualifiedName(
    qualifiedName('', file.replace(/^\.\//, '')),
    description.replace(/0x[\da-f]{8,}/g, '0x'),
  );
}

export function readRspecJson(text: string): TestReport {
  const results = new Results();
  const start = text.indexOf('{"version":');
  if (start === -1) return { results: results.byName, problem: 'no_report' };
  try {
    const { examples } = documentSchema.parse(JSON.parse(text.slice(start, text.lastIndexOf('"}') + 2)));
    // They may have run in random order, and those of one name are told apart by theirs.
    examples.sort(({ id: a = '' }, { id: b = '' }) => Number(a > b) - Number(a < b));
    for (const one of examples)
      results.add(nameOf(one.file_path, one.full_description), STATUSES[one.status]);
    return { results: results.byName, problem: null };
  } catch {
    return { results: results.byName, problem: 'malformed' };
  }
}
