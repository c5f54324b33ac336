import type { Runner } from '../../ecosystem.js';
import { anyOfNames, partsOf, subcommandOf, without } from '../../runner-words.js';

const EVERY_PACKAGE = /^[^-=]*\.\.\.$/;

const FAIL_FAST = /^--?(?:test\.)?failfast(?:=(?:true|1))?$/;

export const goTest: Runner = {
  name: 'go test',
  find: subcommandOf('go', 'test'),
  withReport: (words, at) => ({
    run: without(FAIL_FAST, words.includes('-json') ? words : words.toSpliced(at + 1, 0, '-json')),
    report: 'test2json',
  }),
  select(words, at, names) {
    const packages = new Set(names.map((name) => partsOf(name)[0] as string));
    const functions = names.map((name) => partsOf(name)[1]?.split('/')[0] ?? '');
    const first = words.findIndex((word, index) => index > at && EVERY_PACKAGE.test(word));
    const narrowed = words.flatMap((word, index) => {
      if (index === first) return [...packages];
      return index > at && EVERY_PACKAGE.test(word) ? [] : word;
    });
    // The whole command still vets the code.
    return narrowed.toSpliced(at + 1, 0, '-vet=off', `-run=${anyOfNames(functions)}`);
  },
  failsFast: ({ words, env: { GOFLAGS = '' } }) =>
    [...words, ...GOFLAGS.split(' ')].some((word) => FAIL_FAST.test(word)) ? 'Remove -failfast' : undefined,
  lastWords: [],
};
