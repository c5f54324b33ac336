import type { Runner } from '../../ecosystem.js';
import { anyOfTexts, partsOf, programNamed, reportedByGuard, withOptions } from '../../runner-words.js';

export const jest: Runner = {
  name: 'jest',
  find: programNamed('jest', 'jest.js'),
  withReport: reportedByGuard,
  select(words, at, names) {
    const titles = names.map((name) => partsOf(name).slice(1).join(' > '));
    return withOptions(words, at, [`--testNamePattern=${anyOfTexts(titles)}`]);
  },
  oldest: '24.9.0',
  lastWords: ['jest:finish'],
};
