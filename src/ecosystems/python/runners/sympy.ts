import type { Runner } from '../../ecosystem.js';
import { reportedByGuard } from '../../runner-words.js';

export const sympy: Runner = {
  name: 'sympy',
  find: (words) => words.findIndex((word) => /(?:^|\/)bin\/test$/.test(word)),
  withReport: reportedByGuard,
  lastWords: ['sympy:finish'],
};
