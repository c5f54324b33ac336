// The source that a one-shot prompt quotes. It is given neither the solution nor the hidden files.
import { MiB } from '../../core/sizes.js';
import { MAYBE_TEST_FOLDER } from '../../ecosystems/common/index.js';
import { ecosystemOfSource, filesOfKind } from '../../ecosystems/registry.js';
import { linesOf } from '../../scoring/verifiers/finding.js';
import type { Passage } from '../../task/document.js';
import { allowedBy, covering } from '../../task/protection.js';
import type { Snapshot } from '../../tree/snapshot.js';
import { type Bag, Query, sumOf } from './ranking.js';

const MAX_PASSAGES = 80;
const MAX_FILE_BYTES = MiB;
/** A passage ends at the first blank line past the one size, or else at the other. */
const PASSAGE_CHARACTERS = { least: 1500, most: 3000 };
/** Lines longer than this on average were written by a program. */
const MAX_MEAN_LINE = 200;
const PATH_WEIGHT = 0.5;
const MENTION_WEIGHT = 0.5;
const WEIGHTS = { source: 1, maybeTest: 0.6, otherText: 0.3 };

interface Candidate {
  path: string;
  passages: (Passage & { bag: Bag })[];
}

function isWorthShowing(editable: string[] | null): (path: string) => boolean {
  const others = [...filesOfKind('installed'), ...filesOfKind('built')].map((name) => `**/${name}/*`);
  const isOthers = covering([...filesOfKind('tests'), ...filesOfKind('newTests'), ...others]);
  return editable ? allowedBy(editable) : (path) => !isOthers(path);
}

function passagesOf(path: string, lines: string[], query: Query): Candidate['passages'] {
  const passages: Candidate['passages'] = [];
  let [start, size] = [0, 0];
  for (const [index, line] of lines.entries()) {
    size += line.length + 1;
    const bound = line.trim() === '' ? PASSAGE_CHARACTERS.least : PASSAGE_CHARACTERS.most;
    if (size < bound && index < lines.length - 1) continue;
    const bag = query.bagOf(lines.slice(start, index + 1).join('\n'));
    passages.push({ path, start_line: start + 1, end_line: index + 1, bag });
    [start, size] = [index + 1, 0];
  }
  return passages;
}

function candidatesIn(subject: Snapshot, editable: string[] | null, query: Query): Candidate[] {
  const isWanted = isWorthShowing(editable);
  return [...subject.files].flatMap(([path, { size }]) => {
    const lines = size <= MAX_FILE_BYTES && isWanted(path) ? linesOf(subject, path) : undefined;
    if (!lines?.length || size / lines.length > MAX_MEAN_LINE) return [];
    return { path, passages: passagesOf(path, lines, query) };
  });
}

function kindOf(path: string): keyof typeof WEIGHTS {
  if (!ecosystemOfSource(path)) return 'otherText';
  return path.split('/').some((folder) => MAYBE_TEST_FOLDER.test(folder)) ? 'maybeTest' : 'source';
}

/** Whether the objective names a file: by its folder and name, as a traceback or an import does, or by its name. */
function mentionTest(objective: string): (path: string) => boolean {
  const text = objective.replaceAll('\\', '/');
  const pairs = new Set(
    Array.from(text.matchAll(/(?<![\w-])(?=([\w-]+)[./]([\w-]+))/g), ([, a, b]) => `${a}/${b}`),
  );
  const bareNames = new Set(text.match(/(?<![\w./-])[\w-]+\.\w+/g));
  return (path) => {
    const [name = '', folder] = path.split('/').reverse();
    return bareNames.has(name) || pairs.has(`${folder}/${name.split('.')[0]}`);
  };
}

/** The passages that best match the objective, by their own words, their file's and its path. The best comes first. */
export function passagesFor(objective: string, subject: Snapshot, editable: string[] | null): Passage[] {
  const query = new Query(objective);
  const files = candidatesIn(subject, editable, query);
  const isMentioned = mentionTest(objective);
  const byText = query.scores(files.map(({ passages }) => sumOf(passages.map(({ bag }) => bag))));
  const byPath = query.scores(files.map(({ path }) => query.bagOf(path)));
  const all = files.flatMap(({ path, passages }, index) => {
    const ofPath = PATH_WEIGHT * (byPath[index] as number) + (isMentioned(path) ? MENTION_WEIGHT : 0);
    const weight = WEIGHTS[kindOf(path)];
    return passages.map(({ bag, ...passage }) => ({
      passage,
      bag,
      weight,
      ofFile: (byText[index] as number) + ofPath,
    }));
  });
  const own = query.scores(all.map(({ bag }) => bag));
  return all
    .map(({ passage, weight, ofFile }, index) => ({
      passage,
      score: weight * (1 + ofFile + (own[index] as number)),
    }))
    .sort((a, b) => b.score - a.score)
    .slice(0, MAX_PASSAGES)
    .map(({ passage }) => passage);
}
