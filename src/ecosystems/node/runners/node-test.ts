import { posix } from 'node:path';
import type { Runner } from '../../ecosystem.js';
import { anyOfTexts, partsOf, valuesOf } from '../../runner-words.js';

const REPORTER = '--test-reporter';
const DESTINATION = '--test-reporter-destination';

/** Node's own options count only before the first file, so they are added right after `--test`. */
export const nodeTest: Runner = {
  name: 'node:test',
  find(words) {
    const start = words.findIndex((word) => /^(?:node(?:js)?|tsx)$/.test(posix.basename(word)));
    return start === -1 ? -1 : words.indexOf('--test', start);
  },
  withReport(run, at) {
    const [reporter, ...others] = valuesOf(REPORTER, run);
    if (reporter === undefined) return { run: run.toSpliced(at + 1, 0, `${REPORTER}=tap`), report: 'tap' };
    return others.length === 0 && (reporter === 'tap' || reporter === 'junit')
      ? { run, report: reporter }
      : undefined;
  },
  // Up to Node 22 TAP is the default. It is asked for all the same, so that the task works on later ones too.
  askForTap({ options }, hasReport, { NODE_OPTIONS = '' }) {
    const all = [...NODE_OPTIONS.split(' '), ...options];
    const reporters = valuesOf(REPORTER, all);
    if (hasReport && reporters.length > 0) return undefined;
    const own = reporters.length > valuesOf(DESTINATION, all).length ? ` ${DESTINATION}=stderr` : '';
    return { NODE_OPTIONS: `${REPORTER}=tap ${DESTINATION}=stdout${own} ${NODE_OPTIONS}`.trimEnd() };
  },
  select: (words, at, names) =>
    words.toSpliced(at + 1, 0, `--test-name-pattern=^(?:${anyOfTexts(names.flatMap(partsOf))})`),
  lastWords: ['node-test:finish'],
};
