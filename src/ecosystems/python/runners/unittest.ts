import type { Runner } from '../../ecosystem.js';
import { partsOf, reportedByGuard } from '../../runner-words.js';

export const unittest: Runner = {
  name: 'unittest',
  find: (words) => words.findIndex((word) => /^(?:-m)?unittest$/.test(word)),
  withReport: reportedByGuard,
  select: (words, _, names) => [
    ...words,
    ...names.flatMap((name) => ['-k', `*${partsOf(name)[0]?.split(' ')[0]}`]),
  ],
  lastWords: ['unittest:finish'],
};
