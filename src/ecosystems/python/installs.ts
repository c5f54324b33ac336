import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { findProgram } from '../../toolchain/host/programs.js';
import type { Toolchain } from '../../toolchain/toolchain.js';
import { isWithin } from '../../tree/files.js';
import { entriesOf, isFile } from '../../tree/folder.js';

export function isPython(name: string): boolean {
  return /^(python|pypy)[\d.]*$/.test(name);
}

function namesIn(folder: string): string[] {
  return entriesOf(folder)
    .map(({ name }) => name)
    .sort();
}

/** The installation that a virtualenv was made from. */
export function basePrefixOf(folder: string): string | undefined {
  const settings = path.join(folder, 'pyvenv.cfg');
  if (!fs.existsSync(settings)) return undefined;
  const home = /^home\s*=\s*(\/.+?)\s*$/m.exec(fs.readFileSync(settings, 'utf8'))?.[1];
  return home && path.basename(home) === 'bin' && fs.existsSync(home) ? path.dirname(home) : undefined;
}

/** Where the Pythons of a prefix keep their installed packages. */
export function packageFoldersOf(prefix: string): string[] {
  return librariesOf(prefix)
    .flatMap((library) => ['site-packages', 'dist-packages'].map((kind) => path.join(library, kind)))
    .filter((folder) => fs.existsSync(folder));
}

function librariesOf(prefix: string): string[] {
  const lib = path.join(prefix, 'lib');
  return namesIn(lib)
    .filter((name) => /^(python|pypy)3/.test(name))
    .map((name) => path.join(lib, name));
}

function seesSystemPackages(prefix: string): boolean {
  const settings = path.join(prefix, 'pyvenv.cfg');
  return (
    fs.existsSync(settings) &&
    /^include-system-site-packages\s*=\s*true/m.test(fs.readFileSync(settings, 'utf8'))
  );
}

const modulesByToolchain = new WeakMap<Toolchain, string[]>();

/** Every name that a toolchain's Python imports from its own library or its packages. Of an image, a run shows them. */
export function installedModules(toolchain: Toolchain): string[] {
  if (toolchain.image) return [];
  const known = modulesByToolchain.get(toolchain);
  if (known) return known;
  const program = [...toolchain.programs.filter(isPython), 'python3', 'python']
    .map((name) => findProgram(name, toolchain.searchPath))
    .find(Boolean);
  if (!program) return [];
  const prefix = path.dirname(path.dirname(program));
  const base = basePrefixOf(prefix) ?? path.dirname(path.dirname(fs.realpathSync(program)));
  const withPackages = seesSystemPackages(prefix) ? [prefix, base] : [prefix];
  const folders = [
    ...librariesOf(base).flatMap((library) => [library, `${library}/lib-dynload`]),
    ...[...withPackages, ...(withPackages.includes('/usr') ? ['/usr/local'] : [])].flatMap(packageFoldersOf),
  ];
  const names = folders
    .flatMap(namesIn)
    .flatMap((name) => /^(?!__pycache__)\w+(?=$|\.py$|\.(?:.*\.)?so$)/.exec(name) ?? []);
  const modules = [...new Set(names)].sort();
  modulesByToolchain.set(toolchain, modules);
  return modules;
}

/** A virtualenv or a conda environment. */
export function isPythonEnvironment(folder: string): boolean {
  return ['pyvenv.cfg', 'conda-meta'].some((mark) => fs.existsSync(path.join(folder, mark)));
}

/** Whether an environment has a package, or may get it from the installation that it was made from. */
export function canImport(prefix: string, name: string): boolean {
  return (
    packageFoldersOf(prefix).some((folder) => fs.existsSync(path.join(folder, name))) ||
    seesSystemPackages(prefix)
  );
}

/** Names and versions of the installed distributions. */
export function distributionsOf(prefix: string): string[] {
  return packageFoldersOf(prefix).flatMap((folder) =>
    namesIn(folder).filter((name) => /\.(dist|egg)-info$/.test(name)),
  );
}

/** `Foo_bar-1.2-py3.9.egg-info` becomes `Foo_bar==1.2`. */
export function requirementOf(distribution: string): string {
  return distribution
    .replace(/\.(dist|egg)-info$/, '')
    .replace(/\s/g, '_')
    .split('-', 2)
    .join('==');
}

/** The interpreter's own version, as far as its files tell. */
export function releaseOf(prefix: string): string[] {
  const base = basePrefixOf(prefix) ?? prefix;
  const series = librariesOf(base).flatMap((library) =>
    isFile(`${library}/os.py`) ? path.basename(library) : [],
  );
  return series.map((name) => {
    const header = [name, `${name}m`].map((one) => `${base}/include/${one}/patchlevel.h`).find(isFile);
    const version = header && /PY_VERSION\s+"([\w.+]+)"/.exec(fs.readFileSync(header, 'utf8'))?.[1];
    return `python==${version ?? name.replace(/^\D+/, '')}`;
  });
}

export interface EditableInstall {
  /** The checkout on the host. */
  project: string;
  /** The folders in it that Python imports from, relative to it; '' is its top. */
  importRoots: string[];
  isLegacy: boolean;
}

function editableProject(record: string): string | undefined {
  if (!fs.existsSync(record)) return undefined;
  const { url, dir_info } = JSON.parse(fs.readFileSync(record, 'utf8'));
  return dir_info?.editable && url.startsWith('file:') ? path.resolve(fileURLToPath(url)) : undefined;
}

/** A path file lists folders to import from; an import hook quotes the packages in them. */
function importRootsIn(folder: string): string[] {
  return namesIn(folder).flatMap((name) => {
    const isHook = /editable.*\.py$/.test(name);
    if (!isHook && !name.endsWith('.pth')) return [];
    const text = fs.readFileSync(path.join(folder, name), 'utf8');
    if (!isHook)
      return text
        .split(/\r?\n/)
        .filter((line) => line.startsWith('/'))
        .map((line) => path.resolve(line));
    return [...text.matchAll(/'(\/[^']+)'/g)].map((match) =>
      path.dirname((match[1] as string).replace(/\/__init__\.py$/, '')),
    );
  });
}

/** `setup.py develop` leaves a link file, which names the folder to import from and the way up to the project. */
function developInstall(link: string): EditableInstall {
  const [root = '', up = ''] = fs.readFileSync(link, 'utf8').split(/\r?\n/);
  const project = path.resolve(path.dirname(link), root, up);
  return {
    project,
    importRoots: [path.relative(project, path.resolve(path.dirname(link), root))],
    isLegacy: true,
  };
}

function editableInstallsIn(folder: string): EditableInstall[] {
  const named = (ending: string): string[] =>
    namesIn(folder)
      .filter((name) => name.endsWith(ending))
      .map((name) => path.join(folder, name));
  const projects = named('.dist-info').flatMap((info) => editableProject(`${info}/direct_url.json`) ?? []);
  const roots = projects.length > 0 ? [...new Set(importRootsIn(folder))] : [];
  const installs = projects.map((project) => ({
    project,
    importRoots: roots.filter((root) => isWithin(root, project)).map((root) => path.relative(project, root)),
    isLegacy: false,
  }));
  return [...installs, ...named('.egg-link').map(developInstall)];
}

export function editableInstallsOf(prefix: string): EditableInstall[] {
  return packageFoldersOf(prefix).flatMap(editableInstallsIn);
}

/** The metadata that legacy editable installs keep in their checkouts, not in the environment. */
export function metadataInCheckouts(prefix: string): string[] {
  return editableInstallsOf(prefix)
    .filter(({ isLegacy }) => isLegacy)
    .flatMap(({ project, importRoots }) => importRoots.map((root) => path.join(project, root)))
    .flatMap((root) =>
      namesIn(root)
        .filter((name) => name.endsWith('.egg-info'))
        .map((name) => path.join(root, name)),
    );
}
