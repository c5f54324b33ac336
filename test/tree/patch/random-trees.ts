import { link } from './support.js';

/** A small seeded generator (mulberry32). */
export function randomOf(seed) {
  let state = seed;
  const below = (limit) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) % limit;
  };
  const list = (length, make) => Array.from({ length }, make);
  return { below, list, pick: (items) => items[below(items.length)] };
}

/** `PATCH_SEEDS=500` runs a longer search. */
export const seeds = (count) =>
  Array.from({ length: Number(process.env.PATCH_SEEDS ?? count) }, (_, index) => index + 1);

const FOLDERS = ['', '', 'src/', 'src/deep/', 'a/', 'b/', 'with space/', 'ü/'];
const NAMES = [
  'm.py',
  'src',
  'a',
  'two words.txt',
  'é.md',
  'q"uote',
  'tab\there',
  'back\\slash',
  'x b/y',
  'end ',
  'new\nline',
  '-dash',
];
const TRICKY_LINES = [
  '',
  '',
  '}',
  '  return 1;',
  '```',
  '```diff',
  '-- ',
  '- item',
  '+ item',
  '-- a/m.py',
  '++ b/x.py',
  '--- a/m.py',
  '+++ b/m.py',
  '@@ -1 +1 @@',
  'diff --git a/x b/x',
  '\\ No newline at end of file',
  '</think>',
  '</patch>',
  'caf\xe9',
  'voil\xc3\xa0',
  'space ',
  '\t',
  'return\r',
  '\xef\xbb\xbfmarked',
];

function randomLine(random) {
  return random.below(2) ? random.pick(TRICKY_LINES) : `line ${random.below(1000)}`;
}

function randomContent(random) {
  const kind = random.below(12);
  if (kind === 0) return link(random.pick(['nowhere', 'no/such/file', 'two words']));
  const mode = random.below(6) ? 'file' : 'executable';
  if (kind === 1) return { mode, bytes: Buffer.alloc(0) };
  if (kind === 2)
    return { mode, bytes: Buffer.from([0, ...random.list(random.below(3000), () => random.below(256))]) };
  const end = kind === 3 ? '\r\n' : '\n';
  const text =
    random.list(1 + random.below(40), () => randomLine(random)).join(end) + (random.below(5) ? end : '');
  return { mode, bytes: Buffer.from(text, 'latin1') };
}

function edited(random, { mode, bytes }) {
  if (mode === 'symlink') return link(`elsewhere${random.below(9)}`);
  const lines = bytes.toString('latin1').split('\n');
  for (let edits = 1 + random.below(4); edits > 0; edits--) {
    lines.splice(
      random.below(lines.length + 1),
      random.below(3),
      ...random.list(random.below(3), () => randomLine(random)),
    );
  }
  return { mode, bytes: Buffer.from(lines.join('\n'), 'latin1') };
}

function add(random, files, content) {
  const name = random.pick(FOLDERS) + random.pick(NAMES) + random.pick(['', '', '1', '2']);
  const clashes = [...files.keys()].some(
    (other) => other.startsWith(`${name}/`) || name.startsWith(`${other}/`),
  );
  if (!clashes) files.set(name, content);
}

export function randomTree(random, size = 30) {
  const files = new Map();
  for (let count = 0; count < size; count++) add(random, files, randomContent(random));
  return files;
}

/** Edits, deletes, renames, copies, replaces, adds and changes modes. */
export function changedTree(random, before) {
  const files = new Map(before);
  for (const [name, content] of before) {
    if (!files.has(name)) continue;
    const action = random.below(12);
    if (action < 5) files.set(name, edited(random, content));
    if (action === 5 || action === 6) files.delete(name);
    if (action === 4 || action === 6 || action === 7)
      add(random, files, random.below(2) ? content : edited(random, content));
    if (action === 8) files.set(name, randomContent(random));
    if (action === 9 && content.mode !== 'symlink')
      files.set(name, { ...content, mode: content.mode === 'file' ? 'executable' : 'file' });
    if (action === 10) add(random, files, randomContent(random));
  }
  return files;
}
