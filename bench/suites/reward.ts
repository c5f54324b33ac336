// What a group of rollouts costs through `serve`, against their test commands in a developer's warm checkout.
import { spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { openPackage } from '../../src/package/read.js';
import { workspaceChangesOf } from '../../src/scoring/test-run.js';
import { keptChanges } from '../../src/scoring/verifiers/versions.js';
import { type Task, visibleTree, visibleTrees } from '../../src/task/task.js';
import type { Change } from '../../src/tree/files.js';
import { FolderWriter } from '../../src/tree/folder.js';
import { writePatch } from '../../src/tree/patch/write.js';
import { Snapshot } from '../../src/tree/snapshot.js';
import { corpusPackage } from '../corpus.js';
import { cpuSeconds } from '../cpu.js';
import { median, type Row } from '../measure.js';
import { serve } from '../wire.js';

/** Of eight rollouts, these are right. */
const IS_RIGHT = [false, true, false, false, false, true, false, false];
const GROUPS = Number(process.env.TRVS_BENCH_ROUNDS ?? 3);

/** An entry of the JSON list that TRVS_BENCH_FIXES names. */
interface Fix {
  package: string;
  task: string;
  /** As its developers type it. */
  command: string[];
  /** Wrong patches that models wrote. Without any, a wrong one edits the right file and mends nothing. */
  wrong?: string[];
}

let rollouts = 0;

/** Each rollout is a tree that nobody has run. Its code lies on other lines too, or Go would reuse old results. */
function madeUnique(changes: Change[]): Change[] {
  const at = changes.findIndex((one) => one.content && /\.(?:py|[cm]?[jt]s|go|rs|c|java)$/.test(one.path));
  const { path: file, content } = changes[at];
  const comment = file.endsWith('.py') ? `# ${randomUUID()}\n` : `/* ${randomUUID()} */\n`;
  const bytes = Buffer.concat([Buffer.from(comment.repeat(++rollouts)), content.bytes]);
  return changes.with(at, { path: file, content: { ...content, bytes } });
}

function undone(task: Task, changes: Change[]): Change[] {
  return changes.map(({ path: file }) => ({ path: file, content: task.subject.read(file) ?? null }));
}

class WarmCheckout {
  private last: Change[] = [];
  private readonly writer: FolderWriter;

  constructor(
    private readonly folder: string,
    private readonly task: Task,
    private readonly env: Record<string, string>,
  ) {
    fs.mkdirSync(folder);
    const trees = [...(task.hidden ? [task.hidden] : []), ...visibleTrees(task)];
    this.writer = new FolderWriter(folder);
    for (const [file, content] of Snapshot.overlay(trees).contents()) this.writer.write(file, content);
  }

  /** The edit itself is not counted. */
  async costAfter(changes: Change[], [program, ...args]: string[]): Promise<number> {
    const isEdited = (one: Change): boolean => changes.some(({ path: file }) => file === one.path);
    const restored = undone(this.task, this.last).filter((one) => !isEdited(one));
    for (const { path: file, content } of workspaceChangesOf(this.task, [...restored, ...changes])) {
      fs.rmSync(`${this.folder}/${file}`, { force: true });
      if (content) this.writer.write(file, content, null);
    }
    this.last = changes;
    return cpuSeconds(() => {
      const { error } = spawnSync(program, args, { cwd: this.folder, env: this.env, stdio: 'ignore' });
      if (error) throw error;
    });
  }
}

async function measureFix(fix: Fix, scratch: string): Promise<{ ratio: number; row: Row }> {
  const opened = await openPackage(fix.package);
  const entry = opened.split('all').find(({ name }) => name === fix.task);
  const [task, toolchain] = [opened.task(entry), opened.toolchain(entry)];
  const home = fs.mkdtempSync(path.join(scratch, 'fix-'));
  // What the sandbox gives. This machine's own variables could slow the bare command, and flatter trvs.
  const own = Object.entries(task.document.env).map(([name, value]) => [
    name,
    value.replaceAll('{workspace}', `${home}/checkout`),
  ]);
  const basics = {
    HOME: home,
    TMPDIR: home,
    TZ: 'UTC',
    LANG: 'C.UTF-8',
    PATH: toolchain.searchPath.join(':'),
  };
  const checkout = new WarmCheckout(`${home}/checkout`, task, {
    ...basics,
    ...toolchain.env,
    ...Object.fromEntries(own),
  });

  const right = keptChanges(task, opened.solution(entry));
  const predicted = (fix.wrong ?? []).map((patch) => keptChanges(task, Buffer.from(patch)));
  const wrong = predicted.length > 0 ? predicted : [undone(task, right).filter(({ content }) => content)];
  let wrongSoFar = 0;
  const newGroup = (): Change[][] =>
    IS_RIGHT.map((isRight) => madeUnique(isRight ? right : wrong[wrongSoFar++ % wrong.length]));

  // Programs cost more when two run at once, and the bare commands run one at a time.
  const server = await serve(fix.package, `${home}/out`, {}, ['--jobs', '1']);
  const costs = { served: [] as number[], bare: [] as number[] };
  const submit = (changes: Change[], index: number): Promise<void> =>
    server.earn(fix.task, writePatch(changes, visibleTree(task)), Number(IS_RIGHT[index]));
  for (const [index, changes] of newGroup().slice(0, 2).entries()) {
    await submit(changes, index);
    await checkout.costAfter(changes, fix.command);
  }
  for (let round = 0; round < GROUPS; round++) {
    const group = newGroup();
    costs.served.push(await cpuSeconds(() => Promise.all(group.map(submit))));
    let bare = 0;
    for (const changes of group) bare += await checkout.costAfter(changes, fix.command);
    costs.bare.push(bare);
  }
  await server.stop();
  fs.rmSync(home, { recursive: true });

  const [served, bare] = [costs.served, costs.bare].map((all) => all.reduce((a, b) => a + b) / GROUPS);
  const { runner, targets_first } = task.tests[0];
  const measure = `${fix.task} (${runner?.name}${targets_first ? ', targets first' : ''})`;
  const result = `${(served / bare).toFixed(2)}× (${served.toFixed(1)} against ${bare.toFixed(1)} s)`;
  return { ratio: served / bare, row: { measure, result } };
}

function fixesToMeasure(scratch: string): Fix[] {
  const list = process.env.TRVS_BENCH_FIXES;
  if (list) return JSON.parse(fs.readFileSync(list, 'utf8'));
  const { folder, tasks } = corpusPackage(scratch);
  return tasks.map(({ name, command }) => ({ package: folder, task: name, command }));
}

export async function measure(scratch: string): Promise<Row[]> {
  const found = [];
  for (const fix of fixesToMeasure(scratch)) found.push(await measureFix(fix, scratch));
  const ratios = found.map(({ ratio }) => ratio);
  const summary = (name: string, ratio: number, target: number): Row => ({
    measure: `The CPU of 8 rollouts, 2 of them right, against 8 warm test commands: the ${name} of ${ratios.length} fixes`,
    result: `${ratio.toFixed(2)}×`,
    target: `${target}×`,
    met: ratio <= target,
  });
  return [
    ...found.map(({ row }) => row),
    summary('median', median(ratios), 0.65),
    summary('worst', Math.max(...ratios), 1.3),
  ];
}
