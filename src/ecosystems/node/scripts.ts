import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { isFile } from '../../tree/folder.js';
import type { ScriptLoading } from '../ecosystem.js';

const JAVASCRIPT_IMPORT = /\b(?:from|import|require)\s*(?:\(\s*)?['"]([^'"\n]+)['"]/g;
const JAVASCRIPT_ENDINGS = ['', '.js', '.mjs', '.cjs', '.ts', '.json', '/index.js', '/index.ts'];

function nearest(folder: string, name: string): string | undefined {
  if (fs.existsSync(path.join(folder, name))) return folder;
  return folder === path.dirname(folder) ? undefined : nearest(path.dirname(folder), name);
}

/** The file that Node loads for a path. */
function javascriptFile(given: string): string | undefined {
  const stems = [given, given.replace(/\.js$/, '')];
  return stems.flatMap((stem) => JAVASCRIPT_ENDINGS.map((ending) => stem + ending)).find(isFile);
}

function javascriptImports(text: string, folder: string): string[] {
  const loaded = [...text.matchAll(JAVASCRIPT_IMPORT)].flatMap(([, name = '']) => {
    if (name.startsWith('.')) return javascriptFile(path.resolve(folder, name)) ?? [];
    if (isBuiltin(name) || path.isAbsolute(name)) return [];
    const owner = nearest(folder, `node_modules/${name.split('/')[0]}`);
    return owner ? path.join(owner, 'node_modules') : [];
  });
  // It says whether a .js file is a module.
  const project = nearest(folder, 'package.json');
  return project ? [...loaded, path.join(project, 'package.json')] : loaded;
}

export const scripts: ScriptLoading = { importsOf: javascriptImports, fileAt: javascriptFile };
