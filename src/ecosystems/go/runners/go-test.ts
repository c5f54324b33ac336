import type { Runner } from '../../ecosystem.js';
import { subcommandOf } from '../../runner-words.js';

export const goTest: Runner = {
  name: 'go test',
  find: subcommandOf('go', 'test'),
  withReport: (words, at) => ({
    run: words.includes('-json') ? words : words.toSpliced(at + 1, 0, '-json'),
    report: 'test2json',
  }),
  lastWords: [],
};
