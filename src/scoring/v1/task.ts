// This folder holds the rules of 0.1.0, which sealed none of them in its tasks. They serve replays alone, and must
// never change. Here a `traaviis.task.v1` is read, and given what that release worked out each time that it ran.
import path from 'node:path';
import * as z from 'zod';
import { REPORT_FORMATS } from '../../reports/formats.js';
import { dataOf, type ProvedTest } from '../../task/data.js';
import {
  commandSchema,
  snapshotId,
  type TaskDocument,
  taskSchema,
  workspacePath,
} from '../../task/document.js';
import { Task } from '../../task/task.js';
import { taskFileReader } from '../../task/task-file.js';
import { WORKSPACE } from '../../tree/files.js';
import { StoredTree } from '../../tree/layer.js';
import GUARD_FILES from './guards.json' with { type: 'json' };

export const TASK_V1 = 'traaviis.task.v1';

const names = z.array(z.string());

const schema = taskSchema
  .pick({
    task_id: true,
    substrate_profile: true,
    objective: true,
    subject: true,
    hidden: true,
    hidden_deletes: true,
    editable: true,
    watched: true,
    show: true,
    cases: true,
    pinned_paths: true,
    pinned_engines: true,
    must_cite: true,
    env: true,
    limits: true,
    rubric: true,
    budget: true,
  })
  .extend({
    task_version: z.literal(TASK_V1),
    dependencies: z.array(z.strictObject({ path: workspacePath, snapshot: snapshotId })),
    tests: z.array(
      commandSchema.extend({
        report: z.enum(REPORT_FORMATS),
        expected: names,
        targets: names,
        excused: names,
        renamed: z.int().min(0),
        canaries: names.nullable(),
      }),
    ),
  });

type Stored = z.infer<typeof schema>;

const VERIFIERS: TaskDocument['verifiers'] = {
  patch: 'residency.patch.v1',
  tests: 'residency.tests.v1',
  identity: 'residency.identity.v1',
  citations: 'residency.citations.v1',
  finding_completeness: 'residency.finding.v1',
  native: null,
  oracle: null,
};

const GUARDS = [
  {
    files: GUARD_FILES.node,
    program: /^(?:node(?:js)?|npm|npx|pnpm|yarn|tsx|tape|jest|_?mocha|vitest)$|\.[cm]?js$/,
    env: ({ NODE_OPTIONS = '' }: Stored['env']) => ({
      NODE_OPTIONS: `--require "{inputs}/preload.cjs" ${NODE_OPTIONS}`.trimEnd(),
    }),
  },
  {
    files: GUARD_FILES.python,
    program: /^(?:python|pypy|py\.?test)[\d.-]*$|\.py$/,
    env: ({ PYTHONPATH }: Stored['env']) => ({
      PYTHONPATH: PYTHONPATH ? `{inputs}:${PYTHONPATH}` : '{inputs}',
    }),
  },
];
const REQUIRED_CANARY = /:finish$|^pytest:report$|^vitest:canary$/;

function testOf({ canaries, ...test }: Stored['tests'][number], env: Stored['env']): ProvedTest {
  const plain = {
    ...test,
    runner: null,
    skipped: [],
    libraries: [],
    others_count: true,
    exit_code_counts: true,
    targets_first: null,
    stop_after: null,
    decoys: [],
  };
  if (canaries === null) return { ...plain, env: {}, guard: null };
  const own = GUARDS.filter(({ program }) => program.test(path.basename(test.run[0] ?? '')));
  const guards = own.length > 0 ? own : GUARDS;
  const isOnStdout = test.report === 'tap' && !test.run.some((word) => word.includes('{report}'));
  const settings = {
    TRVS_GUARD_LOG: '{exchange}/guard.log',
    ...(isOnStdout && { TRVS_GUARD_REPORT: 'tap' }),
  };
  return {
    ...plain,
    env: Object.assign(settings, ...guards.map((guard) => guard.env(env))),
    guard: {
      files: Object.assign({}, ...guards.map(({ files }) => files)),
      canaries,
      required: canaries.filter((kind) => REQUIRED_CANARY.test(kind)),
      let_go: [],
    },
  };
}

function programsOf([program = '', ...words]: string[]): string[] {
  if (program.includes('node_modules/')) return ['node'];
  if (program.includes('/')) return [];
  const runsOthers = /^(?:sh|bash|dash|env|timeout|nice)$/.test(program);
  const mentioned = runsOthers ? words.flatMap((word) => word.split(/[\s;&|()]+/)) : [];
  return [
    program,
    ...mentioned.filter((word) => /^(?:node|(?:python|pypy)[\d.]*|pytest|npm|npx)$/.test(word)),
  ];
}

function upgrade(stored: Stored): Pick<Task, 'document' | 'data'> {
  const { sealed, data } = dataOf(stored.tests.map((test) => testOf(test, stored.env)));
  const commands = [...stored.tests, ...stored.cases, ...stored.pinned_engines];
  const document: TaskDocument = {
    ...stored,
    dependencies: null,
    dependency_paths: stored.dependencies.map((dependency) => dependency.path),
    passages: [],
    data: data.id,
    image: null,
    workdir: WORKSPACE,
    programs: [...new Set(commands.flatMap(({ run }) => programsOf(run)))],
    env: { PYTHONHASHSEED: '0', ...stored.env },
    setup: [],
    warmed: [],
    caches: [],
    build: [],
    protected: [],
    inline_tests: [],
    checkers: [],
    litter: [],
    litter_marks: [],
    tests: sealed,
    verifiers: VERIFIERS,
  };
  return { document, data };
}

const readStored = taskFileReader(schema);
const upgraded = new WeakMap<Stored, ReturnType<typeof upgrade>>();

/** Opens a stored task, each of whose trees is one archive in `layerFolder`. */
export function openTaskV1(layerFolder: string, ...file: Parameters<typeof readStored>): Task {
  const stored = readStored(...file);
  const { document, data } = upgraded.get(stored) ?? upgrade(stored);
  upgraded.set(stored, { document, data });
  const tree = (id: string): StoredTree => new StoredTree(id, [id], layerFolder);
  const trees = {
    subject: tree(stored.subject),
    dependencies: stored.dependencies.map(({ snapshot }) => tree(snapshot)),
    hidden: stored.hidden === null ? null : tree(stored.hidden),
  };
  return new Task(document, trees, data);
}
