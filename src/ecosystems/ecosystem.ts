// What trvs asks of an ecosystem. The answers are sealed in a task, so scoring never asks.
import type { ReportFormat } from '../reports/read.js';
import type { ProvedTest } from '../task/data.js';
import type { InlineTests, PathRule, TaskDocument } from '../task/document.js';
import type { BuildTool } from '../toolchain/host/build-tool.js';
import type { InstallationKind } from '../toolchain/host/installation.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import type { Change, ListedTree, TreeView } from '../tree/files.js';
import type { CheatName } from './cheats.js';
import type { Syntax } from './syntax/syntax.js';

export type Variables = Record<string, string>;
export type Reporting = { run: string[]; report: ReportFormat };
export type Stages = Pick<TaskDocument, 'setup' | 'caches' | 'build'>;

/** What a guard said of the runner that it found itself in. */
export interface Sighting {
  name: string;
  version: string | null;
  options: string[];
}

/** What the guards saw in a run of the solution. Files and folders are the workspace's. */
export interface Observation {
  /** Files in which the runner found tests. */
  test: string[];
  /** Files that it loaded as configuration, set-up or plug-in, and those of the tests' base classes. */
  setup: string[];
  /** Every other file that was loaded. */
  source: string[];
  /** Folders in which modules were looked for. */
  root: string[];
  /** Names of modules that were found outside the subject. */
  outside: string[];
  /** What the tests check with, as the guard wants to be told it. */
  library: string[];
  /** A test's id, a tab, and a description that its runner may print in place of that. */
  described: string[];
  /** The ids of tests that failed as they were meant to. Reports give them as skipped. */
  xfailed: string[];
}

export interface Runner {
  /** As its guard reports it. */
  name: string;
  /** Which word of a command starts it, or -1. */
  find(words: string[]): number;
  /** The command that makes it report test by test; undefined when the words ask for another report. */
  withReport(words: string[], at: number, isInShell: boolean): Reporting | undefined;
  /** What to change, if a step would stop at its first failure and no guard can prevent that. */
  failsFast?(step: Step, tree: ListedTree): string | undefined;
  /** For a runner with no guard: the command that ends after a failure, at the same point in every run. */
  stopAtFailure?(words: string[]): string[];
  /** Variables that make it write TAP when a script starts it, whose words trvs cannot change. */
  askForTap?(seen: Sighting, hasReport: boolean, env: Variables): Variables | undefined;
  /** The command that runs these tests, by their names in its report, and few others. `files` may hold them all. */
  select?(words: string[], at: number, names: string[], files: string[]): string[];
  /** The same for a guard, which selects by file too: a regular expression for the names that its runner has for them. */
  patternFor?(names: string[]): string;
  /** The canaries that its guard reports last. Their absence shows that the runner never finished. Without a guard there are none. */
  lastWords: string[];
  /** Matches the names of tests that lie in a private part of the source, which another fix may do away with. */
  privateTest?: RegExp;
  /** The oldest version that its guard is known to work in. */
  oldest?: string;
  /** Its report names assertions, so one that throws keeps the later ones from being reported. */
  reportsAssertions?: boolean;
}

/** One simple command, with those that it starts, as far as the task's files show. */
export interface Step {
  /** From the program on, without `env`, `timeout` and the like. */
  words: string[];
  /** Where in the workspace it runs; '' is the top. */
  folder: string;
  /** The variables that are set for it alone. */
  env: Variables;
  /** The file of the workspace that it runs. */
  script?: string;
  /** The program in that file's `#!` line. */
  interpreter?: string;
  /** It is a line of a script file, which may as well be code under test. */
  isInFile: boolean;
  ecosystem?: Ecosystem;
  runner?: Runner;
  inner: Step[];
}

/** Shell text that a command runs. */
export interface Expansion {
  text: string;
  folder: string;
  /** The script file that holds it. */
  file?: string;
}

/** A task's test commands, with the files that they run on. */
export interface TestSetup {
  /** Every step, the inner ones too. */
  steps: Step[];
  env: Variables;
  subject: ListedTree;
  /** The hidden files over the subject. */
  tree: ListedTree;
}

/** Globs, but for `litter`, which is in the syntax of .gitignore. */
export interface FileKinds {
  /** Tests, with their data and snapshots. */
  tests?: string[];
  /** Names that are a test's when a patch adds them, and may be shipped code otherwise. */
  newTests?: string[];
  /** Those of `tests` that shipped code may be named like too. */
  maybeShipped?: string[];
  /** Those hidden files that a runner can be given; by default `tests`. */
  runnable?: string[];
  /** What configures, hooks or stands in for a runner. */
  hooks?: string[];
  litter?: string[];
  /** Files that show a new folder to be litter, whatever its name. */
  litterMarks?: string[];
  /** Names of the folders that hold other people's packages. */
  installed?: string[];
  /** Folders in which a build leaves a copy of the package. */
  built?: string[];
  /** In a dependency folder: what tools keep there of the checkout's source, and so of the fix. */
  caches?: string[];
}

/** A checkout, as `add`, `mine` and `import` see it. */
export interface Checkout {
  folder: string;
  trackedFiles(pathspec: string): string[];
  /** A path as someone typed it. */
  locate(given: string): string;
  /** Whether a command may start a program of the ecosystem that asks. */
  mayStart(run: string[]): boolean;
  /** The installations that PATH supplies to a command today. */
  installationsFor(run: string[], toolchain: string[]): string[];
}

/** What a test command needs from a checkout and its host. The folders are absolute. */
export interface CheckoutNeeds {
  run: string[];
  toolchain: string[];
  dependencies: string[];
}

/** Changes that hand the work over to another copy of the package. */
export interface Delegation {
  /** In the workspace, or on the host. */
  copy: string;
  changes: Change[];
}

export interface LeakSearch {
  subject: ListedTree;
  /** The dependencies, and what is installed or built inside the other trees. */
  installed: ListedTree;
  /** The ecosystem's source files that the solution changes. */
  fixed: string[];
  toolchain: Toolchain;
}

/** A search of an image. Its paths are absolute, and those of folders end in a slash. */
export interface ImageSearch {
  subject: TreeView;
  /** The ecosystem's source files that the solution changes. */
  fixed: string[];
  /** Where the image has, or had, a file of the answer. */
  places: string[];
  /** What has this name, up to its first dot or dash. */
  named(name: string): string[];
}

export interface Cheats {
  /** In place of a fix: code to add to the end of a source file, or what to make of its text. */
  inSource(tests: ProvedTest[]): Partial<Record<CheatName, string | ((source: string) => string)>>;
  withoutAssertions?(test: string): string;
  /** New files that attack a runner. */
  againstRunner?(runner: string): { cheat: string; path: string; text: string }[];
  /** Code to add to the end of a file of checkers, after which these of its functions accept anything. */
  withoutChecks?(names: string[]): string;
  /** New files that would be loaded in place of the libraries that the tests check with. */
  shadows?(tests: ProvedTest[]): { path: string; text: string }[];
}

/** How an agent's own scripts find their code, so that the sandbox can show it. */
export interface ScriptLoading {
  /** The files and folders that a script loads. `root` is where modules are looked for. */
  importsOf(text: string, folder: string, root: string): string[];
  /** The file that a path given to the interpreter stands for. */
  fileAt?(given: string): string | undefined;
  /** The files of a module that the interpreter is told to run, and the variable that says where to look. */
  modules?: { filesOf(name: string, root: string): string[]; variable: string };
}

export interface InlineSyntax extends Omit<InlineTests, 'files'> {
  /** Where each test, or each group of tests, starts and ends in a source file. */
  spansIn(text: string): [number, number][];
}

export interface Ecosystem {
  name: string;
  files: FileKinds;
  runners?: Runner[];
  isSource?(path: string): boolean;
  /** Whether a command's first word is its interpreter, one of its runners, or a tool that starts them. */
  isProgram?(word: string): boolean;
  /** Whether a script of the project's only passes its words on to a runner, and so counts as that runner. */
  isWrapper?(word: string): boolean;
  /** The program that a toolchain has to supply for such a word, if any. */
  hostProgramFor?(word: string): string | undefined;
  /** What a command runs by way of the project's own files, as `npm test` does. */
  expand?(step: Step, tree: TreeView): Expansion[] | undefined;
  /** What a launcher such as `npx` would start, without the time that the launcher takes. */
  withoutLauncher?(run: string[], tree: TreeView): string[] | undefined;
  /** The paths that an interpreter tries for a script's. */
  spellingsOf?(script: string): string[];
  /** Files that the commands load as tests, plug-ins or set-up, beyond those that their words spell out. */
  namedFiles?(setup: TestSetup): string[];
  /** Options whose value is the code under test. */
  sourceOption?: RegExp;
  /** More of what no patch may change. `named` are the hidden files, and those that the commands name. */
  protect?(setup: TestSetup, named: string[], toolchain?: Toolchain): PathRule[];
  /** More of it, given what a run showed. `found` are the files that check, and that no name gives away. */
  protectSeen?(seen: Observation, found: string[], subject: ListedTree): PathRule[];
  /** How its guard is told to watch a file of checkers. */
  watchNamesOf?(file: string, seen: Observation): string[];
  /** Whether a file that is `maybeShipped` is shipped code. A runner that collects it overrules this. */
  isShipped?(path: string, text: string, subject: TreeView): boolean;
  /** Folders called `test` that are shipped code. */
  shippedTestFolders?(subject: ListedTree): string[];
  /** Variables that the task gets, given the author's, and host folders that the sandbox must not show. */
  environment?(setup: TestSetup, toolchain: Toolchain): { env: Variables; privateFolders?: string[] };
  /** The variables that load the code in its folder `guard` into a command. */
  loadGuard?(env: Variables): Variables;
  installations?: InstallationKind;
  tools?: BuildTool[];
  /** What runs before these tests, unless the author says otherwise. `fixed` gives the files that the solution changes. */
  stages?(setup: TestSetup, fixed: () => string[]): Partial<Stages> | undefined;
  /** Globs of what its programs compile as they run. Only caches that cannot hide a changed file belong here. */
  warmed?: string[];
  inlineTests?: InlineSyntax;
  /** What a folder is, if it belongs under `toolchain` and not in a tree. */
  describeInstallation?(folder: string): string | undefined;
  inspectCheckout?(needs: CheckoutNeeds, checkout: Checkout): CheckoutNeeds;
  /** Untracked files of a checkout that the subject cannot run without. */
  builtFiles?(subject: ListedTree, checkout: string, fixed: string[]): string[];
  /** Variables that a new task gets in trvs.yaml. */
  suggestEnv?(setup: TestSetup): Variables;
  /** Gives the way from an id in a data set's list to those of some reported tests that it stands for. */
  testFinder?(names: string[], seen: Observation): (id: string) => string[];
  /** What `{labels}` in a command stands for, given one of the test files. */
  labelOf?(file: string, run: string[]): string | undefined;
  /** Other releases of the package, and what was compiled from its files. They are hidden, so none is tried. */
  copiesInImage?(search: ImageSearch): string[];
  delegations?(search: LeakSearch): Delegation[];
  syntax?: Syntax;
  cheats?: Cheats;
  scripts?: ScriptLoading;
}
