// Another release of the package under test may be installed, or vendored by a tool, fix included.
import fs from 'node:fs';
import { posix } from 'node:path';
import { ancestorsOf, type Change, type TreeView, textFile } from '../../tree/files.js';
import type { Delegation, ImageSearch, LeakSearch } from '../ecosystem.js';
import { packageFoldersOf } from './installs.js';

const MAX_COPIES = 5;

const HOLDS_PACKAGES = /\/(?:(?:site|dist)-packages|_?vendor(?:ed)?|extern|build\/lib[^/]*|[^/]+\.egg)$/;
const RELEASE_FILE = /-\d[^/]*\.(?:whl|egg|zip|conda|tar\.\w+)$/;

/** The file that Python loads first, of the package or the module that holds a path. */
function entryIn(subject: TreeView, path: string): string {
  const inits = ancestorsOf(path).map((folder) => `${folder}/__init__.py`);
  return inits.find((init) => subject.modeOf(init)) ?? path;
}

export function copiesInImage({ subject, fixed, places, named }: ImageSearch): string[] {
  const names = fixed.map((path) => posix.basename(entryIn(subject, path).replace(/\/__init__\.py$/, '')));
  const installed = [...new Set(names)].flatMap((name) =>
    named(name).filter(
      (path) =>
        RELEASE_FILE.test(path) ||
        (posix.basename(path) === name && HOLDS_PACKAGES.test(posix.dirname(path))),
    ),
  );
  const compiled = [...places, ...installed].flatMap((source) =>
    named(source).filter(
      (path) =>
        path.endsWith('.pyc') &&
        posix
          .dirname(path)
          .replace(/\/__pycache__$/, '')
          .endsWith(posix.dirname(source)),
    ),
  );
  return [...installed, ...compiled, ...named('pip').filter((path) => path.endsWith('/.cache/pip/'))];
}

export function pythonDelegations(search: LeakSearch): Delegation[] {
  const { subject, fixed } = search;
  const entryFor = (path: string): string => entryIn(subject, path);
  return [...new Set(fixed.map(entryFor))].flatMap((entry) => {
    const isPackage = entry.endsWith('/__init__.py');
    const importName = entry
      .split('/')
      .slice(isPackage ? -2 : -1)
      .join('/');
    const importRoot = entry.slice(0, -importName.length);
    return pythonCopies(search, importName).flatMap((other) => {
      const otherRoot = other.slice(0, -importName.length);
      const copy = isPackage ? posix.dirname(other) : other;
      const each = fixed
        .filter((path) => entryFor(path) === entry)
        .map((path) => execute(path, otherRoot + path.slice(importRoot.length)));
      const whole = execute(entry, other, isPackage ? `__path__ = [${JSON.stringify(copy)}]\n` : '');
      return [[whole], each].map((changes) => ({ copy, changes }));
    });
  });
}

/** Installed or vendored, in a dependency folder or in the toolchain. */
function pythonCopies({ installed, toolchain }: LeakSearch, importName: string): string[] {
  const folders = [...new Set(toolchain.image ? [] : [...toolchain.mounts, '/usr', '/usr/local'])].flatMap(
    packageFoldersOf,
  );
  const vendored = folders.flatMap((folder) =>
    fs
      .readdirSync(folder)
      .flatMap((name) => ['_vendor', 'vendor', 'extern'].map((inner) => `${folder}/${name}/${inner}`)),
  );
  return [
    ...[...installed.paths()].filter((path) => path.endsWith(`/${importName}`)),
    ...[...folders, ...vendored]
      .map((folder) => `${folder}/${importName}`)
      .filter((file) => fs.existsSync(file)),
  ].slice(0, MAX_COPIES);
}

function execute(own: string, other: string, preamble = ''): Change {
  return { path: own, content: textFile(`${preamble}exec(open(${JSON.stringify(other)}, "rb").read())\n`) };
}
