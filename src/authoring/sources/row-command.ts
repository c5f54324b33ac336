// The test command that a row brings: between two marks in its `eval_script`, or in its `install_config`.
import { shellLines, variablesIn } from '../../core/shell-words.js';
import type { RowCommand } from '../../ecosystems/python/datasets.js';

const HERE_DOCUMENT = /^[^\n]*<<-?\s*(['"]?)(\w+)\1[^\n]*\n.*?^\2$/gms;
const TESTS = /^[^\n]*>>>>> Start Test Output[^\n]*\n(.*?)^[^\n]*>>>>> End Test Output/ms;
const ASSIGNMENT = /^\w+=/;

/** Only a shell can run what has more than one command, a pipe or a variable. */
function commandOfText(text: string): RowCommand {
  const [words = [], ...more] = shellLines(text);
  if (more.length > 0 || /[$<>*`]/.test(text.replace(/'[^']*'/g, ''))) return { run: ['bash', '-c', text] };
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  return { run: words.slice(start), env: variablesIn(words.slice(0, start)) };
}

/** Before the tests, such a script activates, installs and applies the test patch. Of that, only its variables are needed. */
export function commandOfScript(script: string): RowCommand | undefined {
  const text = script.replaceAll('\r\n', '\n').replace(HERE_DOCUMENT, '');
  const match = TESTS.exec(text);
  if (!match?.[1]?.trim()) return undefined;
  const exports = text.slice(0, match.index).match(/^export .*$/gm) ?? [];
  const [plain, computed] = [false, true].map((is) => exports.filter((line) => /[$`]/.test(line) === is));
  const { run, env } = commandOfText([...(computed ?? []), match[1].trim()].join('\n'));
  return { run, env: { ...variablesIn(shellLines(plain?.join('\n') ?? '').flat()), ...env } };
}

/** A single command is given the test files, unless it names one. A list of commands is whole. */
export function commandOfConfig(given: string | string[], testFiles: string[]): RowCommand {
  const { run, env } = commandOfText([given].flat().join('\n').trim());
  if (Array.isArray(given) || testFiles.some((file) => given.includes(file))) return { run, env };
  if (run[0] !== 'bash') return { run: [...run, '{tests}'], env };
  return { run: ['bash', '-c', `${run[2]} "$@"`, 'bash', '{tests}'], env };
}
