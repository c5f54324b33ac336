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

export const goTool: BuildTool = {
  program: 'go',
  homes() {
    const modules = moduleCache();
    return fs.existsSync(modules) ? { folders: [modules], env: { GOMODCACHE: modules } } : { folders: [] };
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
