import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { shellCommands, shellLines, withWords } from '../../core/shell-words.js';
import { MiB } from '../../core/sizes.js';
import { shellWord } from '../../core/text.js';
import { isShell, isShellsOwn, type Role, rolesOf, SCRIPT_NAME } from '../../ecosystems/command-words.js';
import { ECOSYSTEMS, ecosystemOfSource, host } from '../../ecosystems/registry.js';
import { findProgram, interpreterOf } from '../../toolchain/host/programs.js';
import { isFile } from '../../tree/folder.js';
import { filesBeside } from './files-beside.js';
import { guardedFolderOf, holdsInstalledPackages, survey } from './guarded.js';

const MAX_SCRIPT_BYTES = 2 * MiB;
const LOADERS = ECOSYSTEMS.flatMap(({ scripts }) => scripts ?? []);

function notFound(problem: string, word: string): TrvsError {
  return new TrvsError('AGENT_NOT_FOUND', `The agent's ${problem}`, { word });
}

/** What the tasks bring into the sandbox themselves. */
export interface TaskSide {
  hasFile(file: string): boolean;
  hasProgram(name: string): boolean;
}

/**
 * Where words stand: on the command line, in the first command of a shell text, or later in one. By then the
 * shell may have made a file or changed its folder, so later words need not exist.
 */
type Place = 'line' | 'first' | 'later';

function mustExist(word: string, place: Place): boolean {
  return place === 'line' || (place === 'first' && /^[\w./-]+$/.test(word) && !isShellsOwn(word));
}

/** An agent's command line, made to work from inside a workspace, and the host's files that it needs there. */
export class AgentCommand {
  readonly run: string[];
  /** Folders in which its modules lie, by the variable that has to list them. */
  readonly modulePaths: Record<string, string[]> = {};
  /** Absolute paths of programs. Each is shown with its installation. */
  readonly programs = new Set<string>();
  /** Scripts, what they load, and files that the command names. */
  readonly files = new Set<string>();
  /** Named files that stay out of sight, because they lie beside hidden tests or solutions. */
  readonly withheld = new Set<string>();

  constructor(
    words: string[],
    private readonly tasks: TaskSide,
  ) {
    if (!words[0]) throw new TrvsError('USAGE_INVALID', "Give --model, or the agent's command after --.");
    this.run = this.resolve(words, 'line');
    this.pinInterpreter();
  }

  private resolve(words: string[], place: Place): string[] {
    const roles = rolesOf(words);
    const resolved = words.map((word, index) => this.resolveWord(word, roles[index] as Role, place));
    // The user's code runs on the user's interpreter, though the task's comes first on the agent's PATH.
    const isUsersCode = roles.includes('module')
      ? place !== 'later'
      : this.files.has(resolved[roles.indexOf('script')] ?? '');
    const at = roles.lastIndexOf('program');
    const interpreter = isUsersCode && !words[at]?.includes('/') && host.find(words[at] as string);
    return interpreter ? resolved.with(at, interpreter) : resolved;
  }

  private resolveWord(word: string, role: Role, place: Place): string {
    if (place === 'later' && role !== 'shell text' && this.tasks.hasFile(word)) return word;
    if (role === 'program') return this.program(word, place);
    if (role === 'script') return this.script(word, place);
    if (role === 'shell text') return this.shellText(word);
    if (role === 'module' && place !== 'later') this.module(word);
    return role === 'argument' && place === 'line' ? this.argument(word) : word;
  }

  private program(word: string, place: Place): string {
    const isPath = word.includes('/');
    const given = path.resolve(word);
    const file = isPath ? findProgram(path.basename(given), [path.dirname(given)]) : host.find(word);
    if (file) {
      if (isPath && interpreterOf(file)) this.follow(file);
      this.programs.add(file);
      return isPath || place === 'line' ? file : word;
    }
    if (!mustExist(word, place) || (isPath ? this.tasks.hasFile(word) : this.tasks.hasProgram(word)))
      return word;
    if (!isFile(given)) throw notFound(`program "${word}" was not found. Check its name, and PATH.`, word);
    const advice = isPath ? `Run chmod +x ${shellWord(word)}` : `Write ./${word}`;
    throw notFound(`program "${word}" cannot be run as it is. ${advice}, or name its interpreter.`, word);
  }

  private script(word: string, place: Place): string {
    const given = path.resolve(word);
    const file = isFile(given) ? given : LOADERS.map(({ fileAt }) => fileAt?.(given)).find(Boolean);
    if (file) return this.follow(file);
    if (!mustExist(word, place) || !SCRIPT_NAME.test(word) || this.tasks.hasFile(word)) return word;
    throw notFound(`script "${word}" was not found. Give its path from the current folder.`, word);
  }

  private module(name: string): void {
    for (const { filesOf, variable } of LOADERS.flatMap(({ modules }) => modules ?? [])) {
      for (const found of filesOf(name, process.cwd())) {
        this.follow(found, process.cwd());
        this.modulePaths[variable] = [process.cwd()];
      }
    }
  }

  /** A relative path that the task's repository has too means the workspace's file. */
  private argument(word: string): string {
    const [, option = '', value = ''] = /^(--?[\w-]+=)?(.*)$/s.exec(word) ?? [];
    if (!isFile(value) || this.tasks.hasFile(value) || /^\/(proc|sys|dev)\//.test(value)) return word;
    const file = path.resolve(value);
    // A launcher that trvs does not know, as in `uv run agent.py`, takes its script as an argument.
    if (SCRIPT_NAME.test(file) && !guardedFolderOf(file)) return option + this.follow(file);
    return this.showData(file) ? option + file : word;
  }

  private showData(file: string): boolean {
    const isSafe = guardedFolderOf(file) === undefined;
    (isSafe ? this.files : this.withheld).add(file);
    return isSafe;
  }

  private shellText(text: string): string {
    // A text that sets PATH, or opens by defining a function, looks programs up in its own way.
    const isPlain = !/\bPATH=|^\s*\w+\s*\(\)/.test(text);
    const edits = shellCommands(text).flatMap((words, number) => {
      const resolved = this.resolve(
        words.map((word) => word.text),
        number === 0 && isPlain ? 'first' : 'later',
      );
      return words.flatMap((word, index) =>
        resolved[index] === word.text ? [] : { ...word, text: shellWord(resolved[index] as string) },
      );
    });
    return withWords(text, edits);
  }

  /** Shows a script, or a folder of code, and whatever it loads. `root` is where modules are looked for. */
  private follow(given: string, root?: string): string {
    const file = fs.realpathSync(given);
    if (this.files.has(file)) return file;
    this.files.add(given).add(file);
    if (isFile(file)) this.followImports(file, root ?? path.dirname(file));
    else if (!holdsInstalledPackages(given)) {
      for (const inner of survey(file).files.filter((name) => ecosystemOfSource(name)?.scripts?.modules))
        this.followImports(inner, root ?? file);
    }
    return file;
  }

  private followImports(file: string, root: string): void {
    const interpreter = interpreterOf(file) ?? '';
    if (!(interpreter || SCRIPT_NAME.test(file)) || fs.statSync(file).size > MAX_SCRIPT_BYTES) return;
    const [text, folder, home] = [fs.readFileSync(file, 'utf8'), path.dirname(file), guardedFolderOf(file)];
    const language = path.extname(file) || path.basename(interpreter);
    const beside = filesBeside(text, folder);
    const code = beside.filter((other) => SCRIPT_NAME.test(other));
    const ecosystem =
      ecosystemOfSource(file) ??
      ECOSYSTEMS.find(({ installations }) => installations?.isInterpreter(language));
    code.push(...(ecosystem?.scripts?.importsOf(text, folder, root) ?? []));
    if (/^\.(ba)?sh$/.test(language) || isShell(language)) this.notePrograms(text);
    for (const other of code) {
      if ([home, undefined].includes(guardedFolderOf(other))) this.follow(other, root);
      else this.withheld.add(other);
    }
    for (const other of beside) if (!code.includes(other)) this.showData(other);
  }

  /** A script's relative paths mean the workspace, so only names and absolute paths are looked up. */
  private notePrograms(text: string): void {
    for (const words of shellLines(text)) {
      for (const [index, role] of rolesOf(words).entries()) {
        const word = words[index] ?? '';
        if (role === 'program' && !word.includes('/')) this.program(word, 'later');
        else if (role !== 'argument' && path.isAbsolute(word)) this.resolveWord(word, role, 'later');
      }
    }
  }

  /** A `#!` line with `env` would find the task's interpreter, which lacks the agent's packages. */
  private pinInterpreter(): void {
    const program = this.run[0] as string;
    if (!this.programs.has(program)) return;
    const name = interpreterOf(program);
    if (!name) return;
    const interpreter = path.isAbsolute(name) ? name : host.find(name);
    if (!interpreter || !isFile(interpreter))
      throw notFound(`program starts "${name}" in its #! line, and that was not found.`, program);
    const firstLine = fs.readFileSync(program, 'utf8').split('\n', 1)[0] as string;
    if (firstLine.endsWith('\r'))
      throw notFound(
        `program ${program} has CRLF line ends, so its #! line cannot work. Save it with LF.`,
        program,
      );
    if (/^#!\s*\S*\/env\s+\S+\s*$/.test(firstLine)) this.run.unshift(interpreter);
  }
}
