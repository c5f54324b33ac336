import type { Runner } from '../../ecosystem.js';
import { programNamed, reportedByGuard } from '../../runner-words.js';

/** Its report names assertions, and it has no way to run some tests and not others. */
export const tape: Runner = {
  name: 'tape',
  find: programNamed('tape'),
  withReport: reportedByGuard,
  oldest: '4.6.3',
  lastWords: ['tape:finish'],
  reportsAssertions: true,
};
