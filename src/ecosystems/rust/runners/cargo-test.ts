import type { Runner } from '../../ecosystem.js';
import { partsOf, subcommandOf } from '../../runner-words.js';

const KEEP_GOING = '--no-fail-fast';

const CHOOSES_PROGRAMS = /^--(?:lib|doc|all-targets|(?:bin|test|example|bench)\b.*)$/;

/** The options that build only the test programs which hold some files. Without files, all but the doctests. */
function programsOf(files: string[]): string[] {
  const options = files.map((file) => {
    const name = /(?:^|\/)(?<!src\/)tests\/([^/]+?)(?:\/main)?\.rs$/.exec(file)?.[1];
    return name ? `--test=${name}` : /(?:^|\/)src\//.test(file) ? '--lib' : undefined;
  });
  const known = [...new Set(options.filter((option) => option !== undefined))];
  return known.length > 0 ? known : ['--tests'];
}

/** Quiet, it prints a dot for each test. And an excused failure must not keep the later test programs from running. */
export const cargoTest: Runner = {
  name: 'cargo test',
  find: subcommandOf('cargo', 'test', 't'),
  withReport: (words, at) => ({
    run: words
      .toSpliced(at + 1, 0, ...(words.includes(KEEP_GOING) ? [] : [KEEP_GOING]))
      .filter((word) => !/^(?:-q|--quiet|--fail-fast)$/.test(word)),
    report: 'libtest',
  }),
  select(words, at, names, files) {
    const programs = words.some((word) => CHOOSES_PROGRAMS.test(word)) ? [] : programsOf(files);
    const filters = ['--exact', ...new Set(names.map((name) => partsOf(name).join(' > ')))];
    return [...words.toSpliced(at + 1, 0, ...programs), ...(words.includes('--') ? [] : ['--']), ...filters];
  },
  failsFast: ({ words }) => (words.includes(KEEP_GOING) ? undefined : `Give cargo test ${KEEP_GOING}`),
  // It then finishes the test program that failed, and starts no other.
  stopAtFailure: (words) => words.filter((word) => word !== KEEP_GOING),
  lastWords: [],
};
