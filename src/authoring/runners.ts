type Format = 'tap' | 'junit';

interface Runner {
  /** Matches the word that starts it. */
  program: RegExp;
  /** The options to add, given those that it has; undefined when they ask for another report. */
  report(options: string[]): { add: string[]; report: Format } | undefined;
  /** Node's own options count only before the first file. */
  addsFirst?: boolean;
}

/** The guard that trvs loads into these runners writes their TAP, so the command stays as it is. */
const writtenByGuard = (): { add: string[]; report: Format } => ({ add: [], report: 'tap' });

function valuesOf(option: string, words: string[]): string[] {
  return words.flatMap((word, index) => {
    if (word === option) return words.slice(index + 1, index + 2);
    return word.startsWith(`${option}=`) ? [word.slice(option.length + 1)] : [];
  });
}

const RUNNERS: Runner[] = [
  { program: /(?:^|\/)py\.?test(?:-3)?$/, report: () => ({ add: ['--junitxml={report}'], report: 'junit' }) },
  { program: /^(?:-m)?unittest$/, report: writtenByGuard },
  { program: /(?:^|\/)(?:tape|jest(?:\.js)?|_?mocha(?:\.js)?)$/, report: writtenByGuard },
  {
    program: /(?:^|\/)vitest(?:\.mjs)?$/,
    report: () => ({
      add: ['--reporter=default', '--reporter=junit', '--outputFile.junit={report}'],
      report: 'junit',
    }),
  },
  {
    program: /^--test$/,
    addsFirst: true,
    report(options) {
      const [reporter, ...others] = valuesOf('--test-reporter', options);
      if (reporter === undefined) return { add: ['--test-reporter=tap'], report: 'tap' };
      return others.length === 0 && (reporter === 'tap' || reporter === 'junit')
        ? { add: [], report: reporter }
        : undefined;
    },
  },
];

/** The command that makes a known test runner report test by test, with nothing installed for it. */
export function withReport(command: string[]): { run: string[]; report: Format } | undefined {
  if (command.some((word) => word.includes('{report}'))) return undefined;
  for (const [start, word] of command.entries()) {
    const runner = RUNNERS.find(({ program }) => program.test(word));
    if (!runner) continue;
    const found = runner.report(command.slice(1));
    const separator = command.indexOf('--', start);
    const at = runner.addsFirst ? start + 1 : separator === -1 ? command.length : separator;
    return found && { run: command.toSpliced(at, 0, ...found.add), report: found.report };
  }
  return undefined;
}
