import { codeOf, type ErrorCode } from '../core/errors.js';
import { printableText } from '../core/text.js';
import type { JsonOption } from './command.js';

/** Prints a command's result: the document with `--json`, otherwise the lines for people. */
export function printResult(options: JsonOption, document: unknown, lines: () => string[]): void {
  const text = options.json ? JSON.stringify(document, null, 2) : printableText(lines().join('\n'));
  process.stdout.write(`${text}\n`);
}

/** Progress and warnings go to stderr, so that stdout holds the result alone. */
export function printMessage(message: string): void {
  process.stderr.write(`${printableText(message)}\n`);
}

/** Lets errors with these codes exit 1, since they mean that the command ran and the answer is no. */
export function answerIsNo(...codes: ErrorCode[]): (error: unknown) => never {
  return (error) => {
    if (codes.some((code) => code === codeOf(error))) process.exitCode = 1;
    throw error;
  };
}
