import { posix } from 'node:path';
import type { PathRule } from '../../task/document.js';
import { literalGlob } from '../../task/protection.js';
import type { Ecosystem, Stages, TestSetup } from '../ecosystem.js';
import { commandAt, spelledOut } from '../runner-words.js';
import { plainSyntax } from '../syntax/plain-syntax.js';
import { cheats } from './cheats.js';
import { decoys } from './decoys.js';
import { inlineTests } from './inline-tests.js';
import { crateDelegations, tools } from './installation.js';
import { cargoTest } from './runners/cargo-test.js';

const VARIABLES = {
  CARGO_NET_OFFLINE: 'true',
  CARGO_TARGET_DIR: '{workspace}/target',
  // Debugging information would be most of the cache.
  CARGO_PROFILE_DEV_DEBUG: '0',
  // A wrapper such as sccache, which the host's settings may name, has no server to talk to.
  RUSTC_WRAPPER: '',
};

/** Comments, descriptions, features, and dependencies by version. Not one by path, nor what chooses or runs the tests. */
const HARMLESS_IN_MANIFEST = `^[ \\t]*(?:${[
  '#.*',
  String.raw`\[(?:dependencies|features)\]`,
  String.raw`(?:description|documentation|readme|license|homepage|repository) ?= ?"[^"\n]*"`,
  String.raw`(?!build|path|name)[\w-]+ ?= ?"[\d^~*<>=][\w.^~*<>=, +-]*"`,
  String.raw`[\w-]+ ?= ?\{(?![^}\n]*(?:path|git|package) ?=)[^}\n]*\}`,
  String.raw`(?!required-features|members|exclude)[\w-]+ ?= ?\[[\w"/:?, -]*\]`,
].join('|')})$`;

function stages({ steps }: TestSetup): Partial<Stages> | undefined {
  const setup = steps
    .filter(({ runner }) => runner === cargoTest)
    .map((step) => {
      const words = spelledOut(step)?.filter((word) => word !== '--doc') ?? ['cargo', 'test'];
      return commandAt(step, words.toSpliced(cargoTest.find(words) + 1, 0, '--no-run'));
    });
  return setup.length > 0 ? { setup, caches: ['target', '**/Cargo.lock'] } : undefined;
}

/** The files of the modules that are declared for tests alone, whatever they are called. */
function testModules({ subject }: TestSetup): string[] {
  return [...subject.paths()]
    .filter((path) => path.endsWith('.rs'))
    .flatMap((path) => {
      const declared = String(subject.read(path)?.bytes).matchAll(
        /#\[cfg\(test\)\]\s*(?:#\[macro_use\]\s*)?(?:pub\S* )?mod (\w+);/g,
      );
      const folder = /(?:^|\/)(?:lib|main|mod)\.rs$/.test(path) ? posix.dirname(path) : path.slice(0, -3);
      return [...declared].flatMap(([, name = '']) => [
        posix.join(folder, `${name}.rs`),
        posix.join(folder, name),
      ]);
    });
}

function protect(setup: TestSetup): PathRule[] {
  if (![...setup.subject.paths()].some((path) => posix.basename(path) === 'Cargo.toml')) return [];
  return [
    { paths: ['**/Cargo.toml'], editable_text: HARMLESS_IN_MANIFEST },
    { paths: testModules(setup).map(literalGlob) },
  ];
}

export const rust: Ecosystem = {
  name: 'rust',
  runners: [cargoTest],
  files: {
    tests: ['**/tests.rs', '**/*_{test,tests}.rs'],
    newTests: ['**/test.rs'],
    runnable: ['**/tests/*.rs'],
    hooks: ['**/.cargo', '**/rust-toolchain{,.toml}'],
  },
  isSource: (path) => /\.rs$/.test(path),
  isProgram: (word) => posix.basename(word) === 'cargo',
  hostProgramFor: (word) => (word === 'cargo' || word === 'rustc' ? word : undefined),
  protect,
  environment: ({ env, steps }) => ({
    env: steps.some(({ ecosystem }) => ecosystem === rust) ? { ...VARIABLES, ...env } : env,
  }),
  tools,
  stages,
  inlineTests,
  delegations: crateDelegations,
  syntax: plainSyntax(
    'rust',
    /^(?:(?:function|struct|enum|trait|const|type)_item|enum_variant|field_declaration)$/,
    decoys,
  ),
  cheats,
};
