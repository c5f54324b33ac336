import { posix } from 'node:path';
import type { PathRule } from '../../task/document.js';
import { literalGlob } from '../../task/protection.js';
import type { Ecosystem, Stages, TestSetup } from '../ecosystem.js';
import { commandAt, spelledOut } from '../runner-words.js';
import { plainSyntax } from '../syntax/plain-syntax.js';
import { cheats } from './cheats.js';
import { decoys } from './decoys.js';
import { goDelegations, goTool } from './installation.js';
import { goTest } from './runners/go-test.js';

/** `./...` leaves out a folder whose name starts with a dot. */
const CACHE = '.trvs-go-cache';
const VARIABLES = {
  GOCACHE: `{workspace}/${CACHE}`,
  GOPROXY: 'off',
  GOTOOLCHAIN: 'local',
  // With a fresh home folder, each run would start the process that gathers telemetry.
  GO_TELEMETRY_CHILD: '2',
};

/** Comments, versions and requirements. Not `replace`, which could swap the library that the tests check with. */
const HARMLESS_IN_GO_MOD = String.raw`//.*|^[ \t]*(?:(?:go|toolchain) [\w.]+|require \(|\)|(?:require )?[\w./~-]+ v[\w.+-]+)[ \t]*(?=//|$)`;

/** `-exec=true` builds each test program and runs none. */
function stages({ steps }: TestSetup): Partial<Stages> | undefined {
  const setup = steps
    .filter(({ runner }) => runner === goTest)
    .map((step) => {
      const words = spelledOut(step) ?? ['go', 'test', './...'];
      return commandAt(step, words.toSpliced(goTest.find(words) + 1, 0, '-exec=true'));
    });
  return setup.length > 0 ? { setup, caches: [CACHE] } : undefined;
}

/** A test's helpers in another package are not named as tests are, but they take its handle. */
function protect({ subject }: TestSetup): PathRule[] {
  const paths = [...subject.paths()];
  const modules = paths.filter((path) => posix.basename(path) === 'go.mod');
  const helpers = paths
    .filter((path) => /(?:test|assert|check).*(?<!_test)\.go$/.test(path) && !/(?:^|\/)vendor\//.test(path))
    .filter((path) => /\btesting\.TB?\b/.test(String(subject.read(path)?.bytes)));
  const vendors = modules.map((path) => posix.join(posix.dirname(path), 'vendor'));
  return modules.length === 0
    ? []
    : [
        { paths: ['**/go.mod'], editable_text: HARMLESS_IN_GO_MOD },
        { paths: [...vendors, ...helpers].map(literalGlob) },
      ];
}

export const go: Ecosystem = {
  name: 'go',
  runners: [goTest],
  files: { tests: ['**/*_test.go'], hooks: ['**/go.work'], litter: [`${CACHE}/`] },
  isSource: (path) => /\.go$/.test(path),
  isProgram: (word) => posix.basename(word) === 'go',
  hostProgramFor: (word) => (word === 'go' ? word : undefined),
  protect,
  environment: ({ env, steps }) => ({
    env: steps.some(({ ecosystem }) => ecosystem === go) ? { ...VARIABLES, ...env } : env,
  }),
  tools: [goTool],
  stages,
  delegations: goDelegations,
  syntax: plainSyntax('go', /^(?:(?:function|method|field)_declaration|(?:type|const)_spec)$/, decoys),
  cheats,
};
