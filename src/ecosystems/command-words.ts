// Which words of a command name a program or a script, as far as one can tell without running it.
import path from 'node:path';

export type Role = 'program' | 'script' | 'module' | 'shell text' | 'argument';

const SHELL = /^(ba|da|z|k)?sh$/;
const INTERPRETER = /^((python|pypy)[\d.]*|node|tsx|bun|deno|ruby|perl|php|source|\.)$/;
const WRAPPER = /^(env|exec|nice|nohup|time|cross-env|timeout|stdbuf|if|then|else|elif|while|until|do|!|\{)$/;
const WRAPPER_SETTING = /^(-|[\d.]+[smhd]?$)/;
const WRAPPER_OPTION_WITH_VALUE = /^(-[suC]|--signal|--unset|--chdir)$/;
const BUILTINS = new Set(
  '. alias case cd command declare echo eval exit export for function getopts hash let local mapfile printf pushd read readarray readonly set shift shopt source trap type typeset ulimit umask unset wait'.split(
    ' ',
  ),
);
const ASSIGNMENT = /^\w+=/;
const NO_SCRIPT = /^(-[cep]|--check|--eval|--print|--test|--run|-m.+|-)$/;
const TAKES_A_VALUE = /^(-[WXr]|-[a-z]*o|--(require|import|loader|env-file))$/;

export const SCRIPT_NAME = /\.([cm]?[jt]s|py|sh|bash|rb|pl|php)$/;

export function isShell(program: string): boolean {
  return SHELL.test(path.basename(program));
}

/** Whether a shell knows the word without a program of that name. */
export function isShellsOwn(word: string): boolean {
  return WRAPPER.test(word) || BUILTINS.has(word);
}

/** The word that says what an interpreter is to run. */
function operandOf(program: string, words: string[]): { index: number; role: Role } | undefined {
  const name = path.basename(program);
  if (!isShell(name) && !INTERPRETER.test(name)) return undefined;
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as string;
    if (isShell(name) && /^-[a-z]*c[a-z]*$/.test(word)) return { index: index + 1, role: 'shell text' };
    if (isShell(name) ? word === '-n' : NO_SCRIPT.test(word)) return undefined;
    if (word === '-m' && name.startsWith('py')) return { index: index + 1, role: 'module' };
    if (TAKES_A_VALUE.test(word)) index++;
    else if (!word.startsWith('-') && word !== 'run') return { index, role: 'script' };
  }
  return undefined;
}

export function rolesOf(words: string[]): Role[] {
  const roles = words.map((): Role => 'argument');
  for (const [index, word] of words.entries()) {
    if (ASSIGNMENT.test(word) || (index > 0 && WRAPPER_SETTING.test(word))) continue;
    if (WRAPPER_OPTION_WITH_VALUE.test(words[index - 1] ?? '')) continue;
    roles[index] = 'program';
    if (WRAPPER.test(path.basename(word))) continue;
    const operand = operandOf(word, words.slice(index + 1));
    if (operand) roles[index + 1 + operand.index] = operand.role;
    break;
  }
  return roles;
}
