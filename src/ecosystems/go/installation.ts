import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { BuildTool } from '../../toolchain/host/build-tool.js';
import type { Delegation, LeakSearch } from '../ecosystem.js';
import { foldersLike, packagesOf, takenFromCopies } from '../host-copies.js';

const DEBIAN_SOURCES = '/usr/share/gocode/src';

function moduleCache(): string {
  const { GOMODCACHE, GOPATH } = process.env;
  const first = GOPATH?.split(path.delimiter)[0] || path.join(os.homedir(), 'go');
  return path.resolve(GOMODCACHE || path.join(first, 'pkg/mod'));
}

/** The program lies in the `bin` of the folder that has the compiler and the standard library. */
export const goTool: BuildTool = {
  program: 'go',
  homes(file) {
    const root = path.dirname(path.dirname(fs.realpathSync(file)));
    const roots = fs.existsSync(path.join(root, 'pkg/tool')) ? [root] : [];
    const modules = moduleCache();
    return {
      folders: [...roots, modules],
      env: fs.existsSync(modules) ? { GOMODCACHE: modules } : undefined,
    };
  },
};

export function goDelegations(search: LeakSearch): Delegation[] {
  return packagesOf(search, 'go.mod').flatMap(({ root, text }) => {
    const module = /^module\s+"?([\w.~/-]+)/m.exec(text)?.[1];
    if (!module) return [];
    const escaped = module.replace(/[A-Z]/g, (letter) => `!${letter.toLowerCase()}`);
    const cache = search.toolchain.env.GOMODCACHE;
    const places = [...(cache ? [`${cache}/${escaped}@*`] : []), `${DEBIAN_SOURCES}/${module}`];
    return takenFromCopies(search, root, places.flatMap(foldersLike));
  });
}
