// The sealed task: all that decides a reward, as data. docs/formats.md explains each field.
import * as z from 'zod';
import { idPattern } from '../core/ids.js';
import { REPORT_FORMATS } from '../reports/formats.js';
import { pathProblem } from '../tree/files.js';
import { rubricSchema, SIGNALS } from './rubric.js';

export const TASK_VERSION = 'traaviis.task.v2';
export const MAX_TIMEOUT_SECONDS = 86_400;

export const MAX_WRITABLE_FOLDERS = 16;
export const DIGEST_PATTERN = /^sha256:[0-9a-f]{64}$/;
export const IMAGE_NAME_PATTERN =
  /^(?=.{1,255}$)(?:[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?\/)?[a-z0-9][a-z0-9._/-]*$/;

/** It is written into the options of a mount, and the sandbox has some folders of its own. */
export const imageFolder = z
  .string()
  .regex(
    /^(?!\/(?:dev|proc|run|sys|tmp)(?:\/|$))(?:\/(?!\.\.?(?:\/|$))[\w.@+-]+)+$/,
    'give an absolute path of letters, digits and ".-_@+", outside /dev, /proc, /run, /sys and /tmp',
  );
export const snapshotId = z.string().regex(idPattern('snap'));
export const workspacePath = z
  .string()
  .refine((text) => !pathProblem(text), 'is no path inside the workspace');
const names = z.array(z.string());
/** An episode is untrusted, and a path here would lead into the host. */
const plainNames = z.array(z.string().regex(/^[^/]*$/));
const variables = z.record(z.string(), z.string());
const count = z.int().positive();

export const commandSchema = z.strictObject({
  run: names.min(1),
  timeout: z.number().positive().max(MAX_TIMEOUT_SECONDS),
});

/** Globs of paths that no patch may change. A glob that matches a folder covers what is in it. */
const pathRuleSchema = z.strictObject({
  paths: names,
  except: names.optional(),
  /** Covers only a file that the subject lacks, or only a symlink that it lacks. */
  only: z.enum(['new', 'new-symlink']).optional(),
  /** Lets a change to a JSON object through, if it keeps to these keys. */
  editable_keys: names.optional(),
  /** Lets a change to a text through, if only matches of this regular expression come, go or change. */
  editable_text: z.string().optional(),
});

/** Tests that lie in source files. The task's own are laid over a candidate's version of such a file. */
const inlineTestsSchema = z.strictObject({
  /** A regular expression for the start of a test, and the text that switches one off when it stands before that. */
  start: z.string(),
  off: z.string(),
  /** What stands between the candidate's code and the task's tests. */
  divider: z.string(),
  /** Where in each file of the subject its tests start and end, in characters. */
  files: z.record(workspacePath, z.array(z.tuple([z.int(), z.int()]))),
});

const guardSchema = z.strictObject({
  /** Files of the task's `data`, under `guard/`. */
  files: plainNames,
  /** The kinds of check on the runner that held in every proof. */
  canaries: names,
  /** Those of them that have to be reported. The others may stay silent, as a fix need not load everything. */
  required: names,
  /** Functions that the suite or a plug-in replaces, each after its kind of check. The others stay watched. */
  let_go: names,
});

const decoySchema = z.strictObject({
  /** Tests that no honest code passes, once the patch is applied. */
  tests: names.min(1),
  /** A file of the task's `data`. */
  patch: workspacePath,
});

/** The tests that passed in every proof with the solution, and those that were skipped, lie in the task's `data`. */
const testSchema = commandSchema.extend({
  report: z.enum(REPORT_FORMATS),
  /** What the command was seen to end in. A runner that is part of its interpreter has no version of its own. */
  runner: z.strictObject({ name: z.string(), version: z.string().nullable() }).nullable(),
  /** Variables that load the guard and ask for the report. */
  env: variables,
  guard: guardSchema.nullable(),
  /** What the tests check with beside the runner, as a guard is told to watch it. */
  libraries: names,
  /** The expected tests that never passed without the solution. */
  targets: names,
  /** Tests that were unsteady, or failed even with the solution. */
  excused: names,
  /** How many more tests passed in every proof, under names that change from run to run. */
  renamed: z.int().min(0),
  /** Whether tests that are neither expected nor excused, and the exit code, can fail a run. */
  others_count: z.boolean(),
  /** False where code that never runs changes the exit code, as under a coverage gate. */
  exit_code_counts: z.boolean(),
  /** The words and the added variables that run the targets alone, as a stage before this one. */
  targets_first: z.strictObject({ run: names.min(1), env: variables }).nullable(),
  /** The guard ends a run at this many failed tests, which is more than are excused. */
  stop_after: count.nullable(),
  decoys: z.array(decoySchema),
});

const imageSchema = z.strictObject({
  /** Of the manifest for one kind of processor. */
  digest: z.string().regex(DIGEST_PATTERN),
  /** The repository of a registry that has it. */
  reference: z.string().regex(IMAGE_NAME_PATTERN).nullable(),
  env: variables,
  /** Folders that a run may write to. The rest is read-only. */
  writable: z.array(imageFolder).max(MAX_WRITABLE_FOLDERS),
  /** Files and folders that would give the fix away. They are shown empty. */
  hidden: z.array(z.string().startsWith('/')),
});

/** What an agent may spend in an interactive episode. The times are seconds that its commands run. */
const budgetSchema = z.strictObject({
  steps: count,
  time: z.number().positive(),
  step_timeout: commandSchema.shape.timeout,
});

const passageSchema = z.strictObject({ path: workspacePath, start_line: count, end_line: count });

export const taskSchema = z.strictObject({
  task_version: z.literal(TASK_VERSION),
  task_id: z.string().regex(idPattern('task')),
  substrate_profile: z.string(),
  objective: z.string(),
  show: z.array(workspacePath),
  /** The passages that best match the objective, the best first. A one-shot prompt quotes them when `show` is empty. */
  passages: z.array(passageSchema),
  /** Only in an interactive task. */
  budget: budgetSchema.optional(),

  subject: snapshotId,
  dependencies: snapshotId.nullable(),
  dependency_paths: z.array(workspacePath),
  hidden: snapshotId.nullable(),
  hidden_deletes: z.array(workspacePath),
  /** The guards' code, the expected tests and the decoys. As a tree, it is shared as the others are. */
  data: snapshotId,

  /** The root file system, with the environment that it gives. Null for the host's own programs. */
  image: imageSchema.nullable(),
  workdir: imageFolder,
  programs: plainNames,
  env: variables,
  limits: z.strictObject({ memory: count, processes: count, output: count, disk: count }),
  /** Run once, on the unfixed subject. What they write under `caches` is there at the start of every run. */
  setup: z.array(commandSchema),
  caches: names,
  /** What the tests write under these globs, in one run on the unfixed subject, is there as well. */
  warmed: names,
  /** Run after the patch, before the tests. With `when`, only if the patch touches one of those globs. */
  build: z.array(commandSchema.extend({ when: names.optional() })),

  /** The author's globs of what a patch may change; null for anything that is not protected. */
  editable: names.nullable(),
  protected: z.array(pathRuleSchema),
  inline_tests: z.array(inlineTestsSchema),
  /** Files that were seen to set up or check the tests, and that no name gives away. */
  checkers: z.array(workspacePath),
  /** New files that are dropped at no cost, in the syntax of .gitignore. */
  litter: names,
  /** A new folder that holds one of these names is litter too. */
  litter_marks: names,
  /** Test files that no run may write to. */
  watched: z.array(workspacePath),

  tests: z.array(testSchema),
  cases: z.array(commandSchema.extend({ stdin: z.string(), stdout: z.string(), exit_code: z.int() })),
  pinned_paths: z.array(workspacePath),
  pinned_engines: z.array(commandSchema.extend({ stdout_sha256: z.string() })),
  must_cite: z.array(passageSchema),
  rubric: rubricSchema,
  /** The version of each signal's verifier. */
  verifiers: z.record(z.enum(SIGNALS), z.string().nullable()),
});

/** A task of the first format is read into this form too, and keeps its own version and id. */
export type TaskDocument = Omit<z.infer<typeof taskSchema>, 'task_version'> & { task_version: string };
export type SealedTest = z.infer<typeof testSchema>;
export type SealedImage = z.infer<typeof imageSchema>;
export type PathRule = z.infer<typeof pathRuleSchema>;
export type InlineTests = z.infer<typeof inlineTestsSchema>;
export type TimedCommand = z.infer<typeof commandSchema>;
export type Passage = z.infer<typeof passageSchema>;
export type Budget = z.infer<typeof budgetSchema>;

export const DEFAULT_BUDGET: Budget = { steps: 200, time: 3600, step_timeout: 300 };
