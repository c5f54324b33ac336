import fs from 'node:fs';
import { shippedPath } from '../core/locations.js';
import { Host } from '../toolchain/host/host.js';
import { c } from './c/index.js';
import { common } from './common/index.js';
import { dotnet } from './dotnet/index.js';
import type { Ecosystem, FileKinds, Runner } from './ecosystem.js';
import { go } from './go/index.js';
import { jvm } from './jvm/index.js';
import { node } from './node/index.js';
import { python } from './python/index.js';
import { ruby } from './ruby/index.js';
import { rust } from './rust/index.js';

export const ECOSYSTEMS: Ecosystem[] = [common, node, python, go, rust, jvm, c, ruby, dotnet];

export const RUNNERS: Runner[] = ECOSYSTEMS.flatMap(({ runners = [] }) => runners);

export const host = new Host(
  ECOSYSTEMS.flatMap(({ installations }) => installations ?? []),
  ECOSYSTEMS.flatMap(({ tools = [] }) => tools),
);

/** A repository may hold any language, whatever its test command is, so each kind of file is every ecosystem's. */
export function filesOfKind(kind: keyof FileKinds): string[] {
  return ECOSYSTEMS.flatMap(({ files }) => files[kind] ?? (kind === 'runnable' ? (files.tests ?? []) : []));
}

export function ecosystemOfSource(path: string): Ecosystem | undefined {
  return ECOSYSTEMS.find(({ isSource }) => isSource?.(path));
}

const guards = new Map<Ecosystem, Record<string, string>>();

/** The code that an ecosystem loads into its runners, by file name. */
export function guardFilesOf(ecosystem: Ecosystem): Record<string, string> {
  let files = guards.get(ecosystem);
  if (!files) {
    const folder = shippedPath('src', 'ecosystems', ecosystem.name, 'guard');
    const names = fs.readdirSync(folder).filter((name) => name.includes('.'));
    files = Object.fromEntries(names.map((name) => [name, fs.readFileSync(`${folder}/${name}`, 'utf8')]));
    guards.set(ecosystem, files);
  }
  return files;
}
