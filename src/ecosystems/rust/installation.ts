import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { BuildTool } from '../../toolchain/host/build-tool.js';
import { findProgram } from '../../toolchain/host/programs.js';
import { isFile } from '../../tree/folder.js';
import type { Delegation, LeakSearch } from '../ecosystem.js';
import { foldersLike, packagesOf, takenFromCopies } from '../host-copies.js';

const DEBIAN_SOURCES = '/usr/share/cargo/registry';
const MAY_HOLD_A_SECRET = /token|password|secret|\/\/[^/\s]*@|^\s*\[env\b/im;

/** rustup's stand-ins are links to rustup itself. */
function behindRustup(shim: string): string | undefined {
  const rustup = findProgram('rustup', [path.dirname(shim)]);
  if (!rustup || fs.statSync(rustup).ino !== fs.statSync(shim).ino) return undefined;
  const env = { ...process.env, RUSTUP_AUTO_INSTALL: '0' };
  const { stdout } = spawnSync(rustup, ['which', path.basename(shim)], {
    encoding: 'utf8',
    cwd: '/',
    env,
    timeout: 60_000,
  });
  return stdout?.trim() || undefined;
}

/** The fetched crates, and the settings that say where they came from. Its logins lie beside those, and stay out. */
function cargoHome(): { folders: string[]; env?: Record<string, string> } {
  const home = path.resolve(process.env.CARGO_HOME || path.join(os.homedir(), '.cargo'));
  const settings = ['config.toml', 'config']
    .map((name) => path.join(home, name))
    .filter((file) => isFile(file) && !MAY_HOLD_A_SECRET.test(fs.readFileSync(file, 'utf8')));
  const folders = [path.join(home, 'registry'), path.join(home, 'git'), ...settings].filter((one) =>
    fs.existsSync(one),
  );
  return { folders, env: folders.length > 0 ? { CARGO_HOME: home } : undefined };
}

export const tools: BuildTool[] = [
  { program: 'cargo', behindShim: behindRustup, starts: ['rustc'], homes: cargoHome },
  { program: 'rustc', behindShim: behindRustup },
];

export function crateDelegations(search: LeakSearch): Delegation[] {
  const home = search.toolchain.env.CARGO_HOME;
  const stores = [...(home ? [`${home}/registry/src/*`] : []), DEBIAN_SOURCES];
  return packagesOf(search, 'Cargo.toml').flatMap(({ root, text }) => {
    const name = /^\[package\][\s\S]*?^name\s*=\s*"([\w-]+)"/m.exec(text)?.[1];
    const copies = name ? stores.flatMap((store) => foldersLike(`${store}/${name}-*`)) : [];
    return takenFromCopies(
      search,
      root,
      copies.filter((copy) => new RegExp(`/${name}-\\d[^/]*$`).test(copy)),
    );
  });
}
