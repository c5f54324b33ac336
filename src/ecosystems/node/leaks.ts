// A test dependency often installs a later release of the very package under test, fix included.
import { posix } from 'node:path';
import { decodeText } from '../../core/text.js';
import { ancestorsOf, type Change, parseJsonObject, type TreeView, textFile } from '../../tree/files.js';
import type { Delegation, LeakSearch } from '../ecosystem.js';

const MAX_COPIES = 5;

export function npmDelegations({ subject, installed, fixed }: LeakSearch): Delegation[] {
  const manifestOf = (tree: TreeView, folder: string) =>
    parseJsonObject(tree.read(posix.join(folder, 'package.json')));
  const rootOf = (path: string): string =>
    ancestorsOf(path).findLast((folder) => manifestOf(subject, folder)?.name) ?? '.';
  return [...new Set(fixed.map(rootOf))].flatMap((root) => {
    const manifest = manifestOf(subject, root);
    if (typeof manifest?.name !== 'string') return [];
    const files = fixed.filter((path) => rootOf(path) === root).map((path) => posix.relative(root, path));
    // By the name inside, since an alias installs a package under any folder name.
    const copies = [...installed.paths()]
      .flatMap((path) => /^(.*node_modules\/(?:@[^/]+\/)?[^/]+)\/package\.json$/.exec(path)?.[1] ?? [])
      .filter((folder) => manifestOf(installed, folder)?.name === manifest.name);
    return copies.slice(0, MAX_COPIES).flatMap((copy) => {
      const forward = (own: string | undefined, other: string | undefined): Change[] =>
        own && other && installed.modeOf(other) ? [reexport(subject, own, other)] : [];
      const main = forward(entryOf(subject, root), entryOf(installed, copy));
      const each = files.flatMap((file) => forward(posix.join(root, file), `${copy}/${file}`));
      const copied = files.flatMap((file) => {
        const content = installed.read(`${copy}/${file}`);
        return content ? [{ path: posix.join(root, file), content }] : [];
      });
      const both = [...main, ...each.filter(({ path }) => path !== main[0]?.path)];
      return [both, main, each, copied].map((changes) => ({ copy, changes }));
    });
  });
}

function entryOf(tree: TreeView, folder: string): string | undefined {
  const { main, exports } = parseJsonObject(tree.read(posix.join(folder, 'package.json'))) ?? {};
  const exported = /"(\.\/[^"]*\.[cm]?js)"/.exec(JSON.stringify(exports ?? ''))?.[1];
  const named = posix.join(folder, typeof main === 'string' ? main : (exported ?? 'index.js'));
  return [named, `${named}.js`, `${named}/index.js`].find((path) => tree.modeOf(path));
}

function reexport(subject: TreeView, own: string, other: string): Change {
  const specifier = JSON.stringify(`./${posix.relative(posix.dirname(own), other)}`);
  const isModule = /^(?:export|import)\b/m.test(decodeText(subject.read(own)?.bytes ?? Buffer.alloc(0)));
  const text = isModule
    ? `import * as copy from ${specifier};\nexport * from ${specifier};\nexport default copy.default;\n`
    : `module.exports = require(${specifier});\n`;
  return { path: own, content: textFile(text) };
}
