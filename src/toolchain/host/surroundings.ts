// What a host's toolchain holds beyond its facts. It says when a proof has to be run again.
import fs from 'node:fs';
import { sha256 } from '../../core/ids.js';
import { entriesOf } from '../../tree/folder.js';
import { lastChangeUnder } from '../../tree/last-change.js';
import type { Toolchain, ToolchainState } from '../toolchain.js';
import { type InstallationKind, isInstallation, isSystem } from './installation.js';

const MAX_FILES_LOOKED_AT = 200_000;
/** A package manager writes to one of these whenever it installs or removes anything. */
const SYSTEM_RECORDS = ['/etc/ld.so.cache', '/var/lib/dpkg/status', '/var/lib/rpm', '/var/lib/pacman/local'];

type Listed = (folder: string) => fs.Dirent[];

function listerFor(kinds: InstallationKind[]): Listed {
  const ignored = new Set(kinds.flatMap(({ byProducts = [] }) => byProducts));
  return (folder) => entriesOf(folder).filter(({ name }) => !ignored.has(name));
}

function filesUnder(root: string, list: Listed): string[] {
  const [files, folders] = [fs.statSync(root).isDirectory() ? [] : [root], [root]];
  for (const folder of folders) {
    if (files.length > MAX_FILES_LOOKED_AT) break;
    for (const entry of list(folder)) (entry.isDirectory() ? folders : files).push(`${folder}/${entry.name}`);
  }
  return files;
}

function packageFolders(prefixes: string[], kinds: InstallationKind[]): string[] {
  return prefixes.flatMap((prefix) => kinds.flatMap((kind) => kind.packageFoldersOf?.(prefix) ?? []));
}

function describeFile(file: string): string {
  const stat = fs.lstatSync(file, { throwIfNoEntry: false });
  return `${file} ${stat?.size} ${stat?.mtimeMs} ${stat?.mode}`;
}

function digestOf(lines: string[]): string {
  return sha256(lines.sort().join('\n')).slice(0, 16);
}

/** The name of every program on the tests' PATH and of every package, and the files of the other folders. */
export function surroundingsOf({ searchPath, hints }: Toolchain, kinds: InstallationKind[]): string {
  const list = listerFor(kinds);
  const names = [...searchPath, ...packageFolders(hints, kinds)].flatMap(list).map(({ name }) => name);
  const others = hints.filter((hint) => !isSystem(hint) && !isInstallation(hint));
  return digestOf([...names, ...others.flatMap((hint) => filesUnder(hint, list)).map(describeFile)]);
}

/** Every file that is mounted or was installed by hand, and what a package manager has installed. */
export function lastChangeOf({ mounts }: Toolchain, kinds: InstallationKind[]): string {
  const list = listerFor(kinds);
  const installed = packageFolders(['/usr', '/usr/local'], kinds).flatMap((folder) =>
    list(folder).map(({ name }) => `${folder}/${name}`),
  );
  const mounted = [...mounts, '/usr/local'].filter(fs.existsSync).flatMap((mount) => filesUnder(mount, list));
  return digestOf([...SYSTEM_RECORDS, ...installed, ...mounted].map(describeFile));
}

/** Mounted folders are followed file by file, and the system by its records and its folders of programs and packages. */
export async function stateOf(
  { mounts, searchPath }: Toolchain,
  kinds: InstallationKind[],
  hidden: string[],
): Promise<ToolchainState> {
  const times = await Promise.all(mounts.map((mount) => lastChangeUnder(mount, hidden)));
  const tops = [
    ...mounts,
    ...searchPath,
    ...SYSTEM_RECORDS,
    ...packageFolders(['/usr', '/usr/local'], kinds),
  ];
  const stats = tops.map((file) => (fs.existsSync(file) ? fs.statSync(file) : undefined));
  const changedAt = Math.floor(Math.max(...times, ...stats.map((stat) => stat?.ctimeMs ?? 0)));
  return { changedAt, mark: digestOf(stats.map((stat, at) => `${at} ${stat?.ino} ${changedAt}`)) };
}
