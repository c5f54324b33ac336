import type { Runner } from '../../ecosystem.js';
import { programNamed } from '../../runner-words.js';

export const ctest: Runner = {
  name: 'ctest',
  find: programNamed('ctest'),
  withReport: (words, at) => ({
    run: words.toSpliced(at + 1, 0, '--output-junit', '{report}'),
    report: 'junit',
  }),
  lastWords: [],
};
