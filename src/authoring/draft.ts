import { canonicalJson, sha256 } from '../core/ids.js';
import type { Ecosystem, TestSetup, Variables } from '../ecosystems/ecosystem.js';
import { inlineTestsOf } from '../ecosystems/inline-tests.js';
import { protectionFor, testSetup } from '../ecosystems/protection.js';
import { ECOSYSTEMS, filesOfKind, guardFilesOf, host } from '../ecosystems/registry.js';
import { ecosystemsBehind, programsOf, stepsOf } from '../ecosystems/steps.js';
import { GUARD_LOG, NEW_FILES } from '../scoring/guard-log.js';
import { writesReportFile } from '../scoring/test-run.js';
import type { TestCommand } from '../task/data.js';
import type { PathRule, TaskDocument } from '../task/document.js';
import type { Runnable } from '../task/task.js';
import { withMasks } from '../toolchain/host/masks.js';
import { toolchainOfImage } from '../toolchain/image/toolchain.js';
import type { Toolchain } from '../toolchain/toolchain.js';
import { stackTrees, type TreeView, WORKSPACE } from '../tree/files.js';
import { NO_FILES } from '../tree/snapshot.js';
import { strayLink } from './host-paths.js';
import { type GivenTest, invalidTask, type TaskSpec } from './spec.js';
import { stagesOf } from './stages.js';
import { filesToWatch } from './watched-files.js';

/** A task that can be run, and of which nothing is expected yet. Its id names all that decides a run. */
export interface Draft extends Runnable {
  spec: TaskSpec;
  toolchain: Toolchain;
  /** What names and commands alone show to be tests, whatever the author has made editable. */
  namedRules: PathRule[];
  /** Host folders that hold the answer. */
  privateFolders: string[];
}

export function asksForTapOnStdout(test: Pick<GivenTest, 'run' | 'report'>): boolean {
  return test.report === 'tap' && !writesReportFile(test);
}

/** A test command with some ecosystems' guards loaded into it. `own` are variables for this command alone. */
export function guardedCommand(
  test: GivenTest,
  guards: Ecosystem[],
  env: Variables,
  own: Variables = {},
): TestCommand {
  const { run, report, timeout } = test;
  const loaded = test.isGuarded ? guards.filter(({ loadGuard }) => loadGuard) : [];
  if (loaded.length === 0) return { run, report, timeout, env: own, guard: null };
  const settings = {
    TRVS_GUARD_LOG: `{exchange}/${GUARD_LOG}`,
    TRVS_GUARD_WORKSPACE: '{workspace}',
    TRVS_GUARD_NEW: NEW_FILES,
    ...(asksForTapOnStdout(test) && { TRVS_GUARD_REPORT: 'tap' }),
  };
  return {
    run,
    report,
    timeout,
    env: Object.assign(settings, own, ...loaded.map(({ loadGuard }) => loadGuard?.({ ...env, ...own }))),
    guard: { files: Object.assign({}, ...loaded.map(guardFilesOf)) },
  };
}

/** The command with every guard that it could start, each of which says what it sees. */
export function surveyCommand(test: GivenTest, tree: TreeView, env: Variables, own?: Variables): TestCommand {
  return guardedCommand(test, ecosystemsBehind(stepsOf(test.run, tree)), env, {
    ...own,
    ...(test.isGuarded && { TRVS_GUARD_SURVEY: '1' }),
  });
}

/** The toolchain that has what some commands need, and what they mention and this host has. */
export function toolchainFor(commands: string[][], hints: string[], tree: TreeView): Toolchain {
  const found = commands.map((run) => programsOf(run, tree));
  const likely = new Set(found.flatMap((programs) => programs.likely));
  const present = [...likely].filter((program) => host.locate(program, hints));
  const named = [...new Set([...found.flatMap(({ needed }) => needed), ...present])];
  return host.toolchain([...named, ...host.interpretersBeside(named, hints)], hints);
}

/** Those of an image's variables that a guard adds to. */
function inheritedVariables(image: TaskSpec['image']): Variables {
  const names = ECOSYSTEMS.flatMap(({ loadGuard }) => Object.keys(loadGuard?.({}) ?? {}));
  return Object.fromEntries(Object.entries(image?.env ?? {}).filter(([name]) => names.includes(name)));
}

export function sealedImageOf({ image }: TaskSpec): Pick<TaskDocument, 'image' | 'workdir'> {
  if (!image) return { image: null, workdir: WORKSPACE };
  const { folders: _, workdir, ...sealed } = image;
  return { image: sealed, workdir };
}

function environmentOf(setup: TestSetup, toolchain: Toolchain): { env: Variables; privateFolders: string[] } {
  const found = { env: setup.env, privateFolders: [] as string[] };
  for (const { environment } of ECOSYSTEMS) {
    const own = environment?.({ ...setup, env: found.env }, toolchain);
    found.env = own?.env ?? found.env;
    found.privateFolders.push(...(own?.privateFolders ?? []));
  }
  return found;
}

/** Asks the ecosystems all that can be said of a task without running it. */
export function draftOf(spec: TaskSpec): Draft {
  const { trees, rules, tests, engines, image } = spec;
  const hidden = trees.hidden ?? NO_FILES;
  const given = testSetup(
    tests.map(({ run }) => run),
    { ...inheritedVariables(image), ...rules.env },
    trees.subject,
    hidden,
  );
  const stages = stagesOf(spec, given);
  const commands = [...stages.setup, ...stages.build, ...tests, ...rules.cases, ...engines].map(
    ({ run }) => run,
  );
  const toolchain = image
    ? toolchainOfImage(image)
    : withMasks(toolchainFor(commands, spec.hints, given.tree), spec.masks);
  const stray = !image && strayLink(stackTrees([hidden, ...trees.dependencies, trees.subject]), toolchain);
  if (stray) {
    const problem =
      'this symlink leads outside the workspace and the toolchain. Replace it with a copy of its target';
    throw invalidTask(spec, stray, problem);
  }

  const { env, privateFolders } = environmentOf(given, toolchain);
  const protection = protectionFor({ ...given, env }, hidden, toolchain);
  const warmed = [...new Set(given.steps.flatMap(({ ecosystem }) => ecosystem?.warmed ?? []))];
  const unwatched = {
    ...rules,
    ...stages,
    warmed,
    env,
    protected: rules.editable ? [] : protection,
    inline_tests: inlineTestsOf(trees.subject, hidden),
    // A patch brings no file to a cache, where it could pass for something that was built.
    litter: [...filesOfKind('litter'), ...[...stages.caches, ...warmed].map((glob) => `/${glob}`)],
    litter_marks: filesOfKind('litterMarks'),
    watched: [],
  };
  const document = { ...unwatched, watched: filesToWatch({ ...trees, document: unwatched }, protection) };
  const armed = tests.map((test) => surveyCommand(test, given.tree, env));
  const treeIds = [trees.subject, hidden, ...trees.dependencies].map(({ id }) => id);
  // `add` writes down what its proof found of the targets' stage, and `pack` has to find that proof again.
  const asked = tests.map(({ runsTargetsFirst: _, ...test }) => test);
  const id = `draft-${sha256(canonicalJson([treeIds, document, asked, armed, engines, spec.lists, sealedImageOf(spec)]))}`;
  return { ...trees, id, document, tests: armed, spec, toolchain, namedRules: protection, privateFolders };
}
