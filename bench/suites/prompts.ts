// How often a one-shot prompt shows the code that the real fix changes. TRVS_BENCH_PACKAGES may name more
// packages, with colons between them.
import path from 'node:path';
import { passagesFor } from '../../src/authoring/passages/passages.js';
import { SOURCE_BUDGET } from '../../src/kernel/brief.js';
import { quotesOf } from '../../src/kernel/quotes.js';
import { openPackage } from '../../src/package/read.js';
import { keptChanges } from '../../src/scoring/verifiers/versions.js';
import { Task } from '../../src/task/task.js';
import { corpusPackage } from '../corpus.js';
import type { Row } from '../measure.js';

/** A package of 0.1.0 seals no passages. These are the ones that it gets when it is proved again. */
function withPassages(task: Task): Task {
  const { objective, editable } = task.document;
  const passages = passagesFor(objective, task.subject, editable);
  return new Task({ ...task.document, show: [], passages }, task, task.data);
}

async function shares(name: string, folders: string[]): Promise<Row[]> {
  const packages = [];
  for (const folder of folders) packages.push(await openPackage(folder));
  return [SOURCE_BUDGET, SOURCE_BUDGET / 4].map((budget) => {
    const found = packages.flatMap((opened) =>
      opened.bundle.tasks.map((entry) => {
        const [task, solution] = [withPassages(opened.task(entry)), opened.solution(entry)];
        const fixed = keptChanges(task, solution)
          .map(({ path }) => path)
          .filter((file) => task.subject.modeOf(file));
        const quotes = quotesOf(task, budget).map(({ title, text }) => ({
          file: title.split(', lines ')[0],
          text,
        }));
        const shown = quotes.filter(({ file }) => fixed.includes(file));
        const oldLines = Array.from(solution.toString().matchAll(/^(?: |-(?!-- ))(.*)/gm), ([, line]) =>
          line.trim(),
        );
        return {
          files: fixed.every((file) => shown.some((quote) => quote.file === file)),
          lines: oldLines.every((line) => shown.some(({ text }) => text.includes(line))),
        };
      }),
    );
    const count = (what: 'files' | 'lines'): number => found.filter((one) => one[what]).length;
    return {
      measure: `${name}: prompts with ${budget} characters of source that show every file of the fix`,
      result: `${count('files')} of ${found.length}; ${count('lines')} show every old line of its diff`,
    };
  });
}

export async function measure(scratch: string): Promise<Row[]> {
  const others = process.env.TRVS_BENCH_PACKAGES?.split(path.delimiter);
  return [
    ...(await shares('corpus', [corpusPackage(scratch).folder])),
    ...(others ? await shares('other packages', others) : []),
  ];
}
