// trvs.yaml. The descriptions go into the JSON Schema that editors read.
import * as z from 'zod';
import { formatSize, GiB, KiB, MiB, parseSize, SIZE_PATTERN } from '../core/sizes.js';
import { DEFAULT_LIMITS } from '../execution/sandbox.js';
import { NAME_PATTERN } from '../package/format.js';
import { REPORT_FORMATS } from '../reports/formats.js';
import { wellFormedText } from '../scoring/candidate.js';
import { DEFAULT_BUDGET, imageFolder, MAX_TIMEOUT_SECONDS, MAX_WRITABLE_FOLDERS } from '../task/document.js';
import { pathProblem } from '../tree/files.js';

export const DEFAULT_TIMEOUT_SECONDS = 300;
const DEFAULT_CASE_TIMEOUT_SECONDS = 30;

const name = z
  .string()
  .regex(NAME_PATTERN, 'use letters, digits, "-", "_" and ".", and start with a letter or a digit');
const word = wellFormedText.refine((text) => !text.includes('\0'), 'holds a NUL character');
const hostPath = word.min(1);
const timeout = z.number().positive().max(MAX_TIMEOUT_SECONDS).describe('Seconds.');
const run = z
  .array(word, {
    error: ({ input }) =>
      typeof input === 'string'
        ? 'write the command as a list, such as [npm, test]; no shell reads it'
        : undefined,
  })
  .min(1)
  .describe('The program and its arguments. No shell reads them.');

function tidyPath(text: string): string {
  return text.replace(/^(\.\/)+|\/+$/g, '');
}

const workspacePath = z
  .string()
  .overwrite(tidyPath)
  .superRefine((text, context) => {
    const problem = pathProblem(text);
    if (problem) context.addIssue(`the path ${problem}`);
  });

function size(least: number, fallback: number): z.ZodDefault<z.ZodType<number>> {
  const range = `give a size from ${formatSize(least)} to 1 TiB, such as ${formatSize(fallback)}`;
  return z
    .union([z.int(), z.string().regex(SIZE_PATTERN, range)], range)
    .transform((value) => parseSize(String(value)) ?? 0)
    .refine((bytes) => bytes >= least && bytes <= 1024 * GiB, range)
    .default(fallback);
}

const limits = z.strictObject({
  memory: size(16 * MiB, DEFAULT_LIMITS.memory),
  processes: z.int().min(4).max(65_536).default(DEFAULT_LIMITS.processes).describe('Threads count too.'),
  output: size(KiB, DEFAULT_LIMITS.output).refine((bytes) => bytes <= 256 * MiB, 'give 256 MiB at most'),
  disk: size(MiB, DEFAULT_LIMITS.disk),
});

const budget = z.strictObject({
  steps: z
    .int()
    .min(1)
    .max(10_000)
    .default(DEFAULT_BUDGET.steps)
    .describe('Tool calls, not counting submit.'),
  time: timeout.default(DEFAULT_BUDGET.time).describe('Seconds that all steps may run.'),
  step_timeout: timeout.default(DEFAULT_BUDGET.step_timeout).describe('Seconds that one step may run.'),
});

export const sourceTree = z.union(
  [
    hostPath,
    z.strictObject({
      layers: z.array(hostPath).min(1).describe('Folders, each laid over those before it.'),
      deletes: z.array(workspacePath).default([]).describe('Files of those folders that the tree lacks.'),
      patch: hostPath.optional().describe('A patch that is then applied to it.'),
      id: z.string().optional().describe('The id that the tree must have.'),
    }),
  ],
  {
    error: ({ input }) =>
      input === undefined ? 'missing' : 'give a folder, or {layers: [...], deletes: [...]}',
  },
);

const timedCommand = z.strictObject({ run, timeout: timeout.default(DEFAULT_TIMEOUT_SECONDS) });

const testCommand = z.strictObject({
  run,
  report: z
    .enum(REPORT_FORMATS)
    .describe('Read from stdout, or from the file that {report} in run stands for.'),
  timeout: timeout.default(DEFAULT_TIMEOUT_SECONDS),
  canaries: z.boolean().optional().describe('false runs the command with no guard against a changed runner.'),
});

const testList = z
  .union([z.array(wellFormedText), hostPath], 'give a list of tests, or a file with one on each line')
  .optional();

const lineRange = z
  .strictObject({ path: workspacePath, start_line: z.int().min(1), end_line: z.int().min(1) })
  .refine((range) => range.end_line >= range.start_line, 'end_line comes before start_line');

const sourceTask = z
  .strictObject({
    name,
    description: wellFormedText.optional().describe('For people. It is never served.'),
    splits: z.array(name).default([]).describe('The split "all" always holds every task.'),
    objective: wellFormedText
      .trim()
      .min(1, 'say what the agent is to do')
      .describe('What the agent is asked to do.'),
    subject: sourceTree.describe('The repository as the agent sees it.'),
    dependencies: z.record(workspacePath, sourceTree).default({}).describe('Workspace path: folder.'),
    hidden: hostPath.optional().describe('Laid over the subject only while scoring.'),
    hidden_deletes: z.array(workspacePath).default([]).describe('Paths removed while scoring.'),
    solution: hostPath.describe('A patch that proves the task. It is never served.'),
    solution_finding: hostPath.optional().describe('The reference finding, when the rubric weighs findings.'),
    editable: z.array(word.min(1)).min(1).optional().describe('Globs of what a patch may change.'),
    show: z.array(workspacePath).default([]).describe('Files quoted in the prompt.'),
    setup: z
      .array(timedCommand)
      .optional()
      .describe('Run once, on the unfixed subject with the hidden files. What they write is a cache.'),
    caches: z
      .array(word.min(1).overwrite(tidyPath))
      .optional()
      .describe('Globs of what is kept of the set-up. By default, every new file.'),
    build: z
      .array(
        timedCommand.extend({
          when: z
            .array(word.min(1))
            .min(1)
            .optional()
            .describe('Globs. It runs only if the patch touches one.'),
        }),
      )
      .optional()
      .describe("Run after the patch, before the tests. A failure is the candidate's."),
    tests: z.array(testCommand).default([]),
    fail_to_pass: testList.describe('Tests that the fix has to make pass. Then only listed tests count.'),
    pass_to_pass: testList.describe('Tests that have to keep passing, beside those of fail_to_pass.'),
    targets_first: z
      .boolean()
      .optional()
      .describe('Runs the targets alone first, and stops there if one fails. By default, where that pays.'),
    stop_early: z
      .boolean()
      .optional()
      .describe('false runs every test, even after a failure has settled the verdict.'),
    decoys: z.boolean().optional().describe('false saves the run of a test that no honest code passes.'),
    cases: hostPath.optional().describe('A JSON Lines file of {run, stdin?, stdout, exit_code?, timeout?}.'),
    pinned: z
      .array(z.union([workspacePath, timedCommand], 'give a path, or {run: [...]}'))
      .default([])
      .describe("What must not move: a path's bytes, or a command's output."),
    must_cite: z.array(lineRange).default([]).describe('Line ranges that a finding has to touch.'),
    env: z
      .record(z.string().regex(/^[A-Za-z_]\w*$/), word)
      .default({})
      .describe('Variables for the tests.'),
    image: hostPath
      .optional()
      .describe('The root file system: oci:FOLDER:TAG, or the name of an image in a registry.'),
    workdir: imageFolder
      .optional()
      .describe("Where in the image the workspace lies. By default the image's own."),
    activate: word
      .optional()
      .describe("Shell text that sets the image's variables. By default its .bashrc does."),
    writable: z
      .array(imageFolder)
      .max(MAX_WRITABLE_FOLDERS - 1)
      .default([])
      .describe('Folders of the image that a run may write to, beside its home.'),
    toolchain: z
      .array(hostPath)
      .default([])
      .describe('More host folders that the tests may read, such as a virtualenv.'),
    out_of_sight: z
      .array(hostPath)
      .default([])
      .describe('Host folders that the sandbox shows as empty, such as an installed copy of the package.'),
    allow_leak: z
      .boolean()
      .optional()
      .describe('Accept an installed copy of the package that passes the tests.'),
    limits: limits.prefault({}),
    budget: budget.optional().describe('What an agent may spend, with mode: interactive.'),
    reward: hostPath.default('resolved').describe('resolved, residency, or a reward file.'),
  })
  .refine((task) => task.tests.length > 0 || task.cases !== undefined, 'a task needs tests or cases')
  .refine((task) => !task.pass_to_pass || task.fail_to_pass?.length, 'pass_to_pass needs fail_to_pass')
  .refine((task) => !task.image || task.toolchain.length === 0, 'give either image or toolchain')
  .refine(
    (task) => task.image || (!task.workdir && task.activate === undefined && task.writable.length === 0),
    'workdir, activate and writable need image',
  );

export const sourceSchema = z.strictObject({
  name,
  description: wellFormedText.optional(),
  mode: z.enum(['one-shot', 'interactive']).default('one-shot'),
  tasks: z.array(sourceTask).min(1, 'list at least one task'),
});

export const caseSchema = z.strictObject({
  run,
  stdin: wellFormedText.default(''),
  stdout: wellFormedText,
  exit_code: z.int().min(0).max(255).default(0),
  timeout: timeout.default(DEFAULT_CASE_TIMEOUT_SECONDS),
});

export type SourceDocument = z.infer<typeof sourceSchema>;
export type SourceTask = z.infer<typeof sourceTask>;
export type SourceTree = z.infer<typeof sourceTree>;

/** The lowest first. */
export function foldersOf(tree: SourceTree): string[] {
  return typeof tree === 'string' ? [tree] : tree.layers;
}
