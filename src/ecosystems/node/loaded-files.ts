// The files that Node and its runners load before the tests: preloads, and the hooks that a configuration names.
import { posix } from 'node:path';
import { shellLines } from '../../core/shell-words.js';
import { decodeText } from '../../core/text.js';
import { parseJsonObject, type TreeView } from '../../tree/files.js';
import type { TestSetup } from '../ecosystem.js';
import { inWorkspace, valuesOf } from '../runner-words.js';

const PRELOAD_OPTIONS = ['-r', '--require', '--import', '--loader', '--experimental-loader', '--file'];
const CONFIGURATION_FILES = [
  'package.json',
  ...['vitest.config', 'vite.config', 'jest.config', '.mocharc'].flatMap((stem) =>
    ['js', 'cjs', 'mjs', 'ts', 'mts', 'json', 'jsonc', 'yml', 'yaml'].map((ending) => `${stem}.${ending}`),
  ),
];
const SETTING_VALUE = String.raw`["']?\s*:\s*(\[[^\]]{0,2000}|(?:\s*- .{1,200})+|.{0,200})`;
const HOOK_SETTING = new RegExp(
  String.raw`\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|testRunner|reporters?|require|file)${SETTING_VALUE}`,
  'g',
);

export function spellingsOf(script: string): string[] {
  return ['', '.js', '.cjs', '.mjs', '.ts', '/index.js'].map((ending) => script + ending);
}

function hooksIn(file: string, tree: TreeView): string[] {
  const content = tree.read(file);
  const { exports: _, ...manifest } = (file.endsWith('package.json') && parseJsonObject(content)) || {};
  const text = file.endsWith('package.json')
    ? JSON.stringify(manifest, null, 1)
    : decodeText(content?.bytes ?? Buffer.alloc(0));
  return [...text.matchAll(HOOK_SETTING)]
    .flatMap(([, value = '']) => value.match(/[\w@<>./-]*[./][\w@./-]*/g) ?? [])
    .map((word) => inWorkspace(posix.dirname(file), word));
}

/** Each path that Node would try up to the file that is there, since a patch could put one in front of it. */
function triedFor(path: string, tree: TreeView): string[] {
  const spellings = spellingsOf(path);
  const tried = spellings.slice(0, spellings.findIndex((one) => tree.modeOf(one)) + 1);
  return tried.filter((one) => tree.countUnder(one) === 0);
}

export function loadedFiles({ steps, env, tree }: TestSetup): string[] {
  const own = steps.filter(({ ecosystem, isInFile }) => ecosystem?.name === 'node' && !isInFile);
  const paths = [...steps.slice(0, 1), ...own].flatMap((step) => {
    const options = [env, step.env].flatMap(({ NODE_OPTIONS = '' }) => shellLines(NODE_OPTIONS).flat());
    const words = [...options, ...(own.includes(step) ? step.words : [])];
    const named = (...names: string[]): string[] => names.flatMap((option) => valuesOf(option, words));
    const configurations = [...CONFIGURATION_FILES, ...(step.runner ? named('--config', '-c') : [])];
    return [
      ...named(...PRELOAD_OPTIONS).map((word) => inWorkspace(step.folder, word)),
      ...configurations.flatMap((file) => hooksIn(inWorkspace(step.folder, file), tree)),
    ];
  });
  return paths.flatMap((path) => triedFor(path, tree));
}
