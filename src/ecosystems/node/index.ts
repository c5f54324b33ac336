import { posix } from 'node:path';
import { type ListedTree, parseJsonObject } from '../../tree/files.js';
import type { Ecosystem } from '../ecosystem.js';
import { cheats } from './cheats.js';
import { inspectCheckout } from './checkout.js';
import { npmDelegations } from './leaks.js';
import { spellingsOf, standInsFor } from './modules.js';
import { offlineVariables, packageScriptsOf, withoutPackageManager } from './package-scripts.js';
import { ava } from './runners/ava.js';
import { jest } from './runners/jest.js';
import { mocha } from './runners/mocha.js';
import { nodeTest } from './runners/node-test.js';
import { tape } from './runners/tape.js';
import { vitest } from './runners/vitest.js';
import { scripts } from './scripts.js';
import { syntax } from './syntax.js';

const SCRIPT = '{js,jsx,cjs,mjs,ts,tsx,cts,mts}';
const TEST_FILES = [`**/*{.,_,-}test.${SCRIPT}`, `**/*.spec.${SCRIPT}`];
const SIGN_OF_A_TEST =
  /\b(?:assert|expect|should|tape|jest|vitest|mocha|node:test)\b|^\s*(?:describe|it|test)\(/m;
const ON_THE_HOST = /^(?:node(?:js)?|np[mx]|pnp[mx]|yarn)$/;
const IN_A_PACKAGE = /^(?:tsx|ts-node|c8|nyc|cross-env|tape|jest|_?mocha|vitest|ava)$|\.[cm]?js$/;

// Not `name`: with it a package answers its own tests' `require('tape')`.
const HARMLESS_KEYS =
  `main module exports browser type types typings bin files sideEffects version description keywords
  engines dependencies devDependencies peerDependencies optionalDependencies`.split(/\s+/);

/** `imports` answers only names that start with `#`, which tests can use only where the project has some. */
function editableKeysIn(tree: ListedTree): string[] {
  const hasImports = [...tree.paths()].some(
    (path) => posix.basename(path) === 'package.json' && parseJsonObject(tree.read(path))?.imports,
  );
  return hasImports ? HARMLESS_KEYS : [...HARMLESS_KEYS, 'imports'];
}

export const node: Ecosystem = {
  name: 'node',
  runners: [nodeTest, tape, mocha, jest, vitest, ava],
  files: {
    tests: [
      ...TEST_FILES,
      `**/test-*.${SCRIPT}`,
      `{test,tests}.${SCRIPT}`,
      '**/*.{test,spec}-d.ts',
      '**/test-d/*',
    ],
    newTests: [`**/{test,tests}.${SCRIPT}`],
    maybeShipped: [`**/*{_,-}test.${SCRIPT}`, `**/test-*.${SCRIPT}`],
    runnable: [
      ...TEST_FILES,
      `**/{test,tests,spec,specs}.${SCRIPT}`,
      `**/{test,tests,spec,specs,__tests__}/**/*.${SCRIPT}`,
    ],
    hooks: [
      '**/node_modules',
      '**/{vite,vitest,jest,ava,babel,postcss,node}.{config,workspace,projects,setup}.*',
      '**/{vite,vitest,jest,babel,postcss,node}.*.{config,workspace,projects,setup}.*',
      '**/.{mocha,babel,swc,postcss,tap,nyc,c8,npm,yarn}rc{,.*}',
      '**/{mocha.opts,.pnp.*,.pnpmfile.cjs,pnpm-workspace.yaml}',
      '**/{j,t}sconfig{,.*}.json',
      `**/setupTests.${SCRIPT}`,
    ],
    litter: ['node_modules/', '.nyc_output/', '.eslintcache', '*.tsbuildinfo'],
    installed: ['node_modules'],
    caches: ['.{vite,vite-temp,vitest}', '.package-lock.json'],
  },
  isSource: (path) => /\.[cm]?[jt]sx?$/.test(path) && !path.endsWith('.d.ts'),
  isProgram: (word) =>
    word.includes('node_modules/') ||
    [ON_THE_HOST, IN_A_PACKAGE].some((name) => name.test(posix.basename(word))),
  hostProgramFor: (word) => (word.includes('node_modules/') ? 'node' : ON_THE_HOST.exec(word)?.[0]),
  expand: packageScriptsOf,
  withoutLauncher: withoutPackageManager,
  spellingsOf,
  sourceOption: /^--(?:coverage\b.*|collectCoverageFrom|test-coverage-.*|include|watch.*)$/,
  protect: ({ tree }) => [{ paths: ['**/package.json'], editable_keys: editableKeysIn(tree) }],
  protectSeen: (_, found, subject) => [standInsFor(found, subject)],
  watchNamesOf: (file) => [`{workspace}/${file}`],
  isShipped: (path, text) => path.includes('/') && /\bexports?\b/.test(text) && !SIGN_OF_A_TEST.test(text),
  environment: ({ steps, env }) => ({ env: { ...offlineVariables(steps), ...env } }),
  loadGuard: ({ NODE_OPTIONS = '' }) => ({
    NODE_OPTIONS: `--require "{inputs}/preload.cjs" ${NODE_OPTIONS}`.trimEnd(),
  }),
  installations: {
    interpreter: 'node',
    whenAbsent: 'Tasks will use the Node that runs trvs.',
    isInterpreter: (name) => name === 'node',
    printOwnPath: ['-p', 'process.execPath'],
    own: { file: process.execPath, version: process.version },
    packagesAround: (program) => /^.*?\/node_modules(?=\/)/.exec(program)?.[0],
  },
  warmed: ['.trvs-node-cache'],
  inspectCheckout,
  delegations: npmDelegations,
  syntax,
  cheats,
  scripts,
};
