// What a script loads from beside itself. Showing the whole folder instead could show a checkout with the fix in it.
import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { survey } from './guarded.js';

const JAVASCRIPT_IMPORT = /\b(?:from|import|require)\s*(?:\(\s*)?['"]([^'"\n]+)['"]/g;
const JAVASCRIPT_ENDINGS = ['', '.js', '.mjs', '.cjs', '.ts', '.json', '/index.js', '/index.ts'];
const PYTHON_IMPORT = /^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))/gm;
const SPEAKS_OF_OWN_FOLDER = /dirname|import\.meta|__file__|\$\{?\w*(dir|here|root)\w*\}?"?\/|\$\{0%/i;

export function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

function nearest(folder: string, name: string): string | undefined {
  if (fs.existsSync(path.join(folder, name))) return folder;
  return folder === path.dirname(folder) ? undefined : nearest(path.dirname(folder), name);
}

/** The file that Node loads for a path. */
export function javascriptFile(given: string): string | undefined {
  const stems = [given, given.replace(/\.js$/, '')];
  return stems.flatMap((stem) => JAVASCRIPT_ENDINGS.map((ending) => stem + ending)).find(isFile);
}

export function javascriptImports(text: string, folder: string): string[] {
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

/** The file or the folder of a top-level Python module. */
export function pythonModule(name: string, root: string): string[] {
  const stem = path.join(root, name.split('.')[0] as string);
  if (isFile(`${stem}.py`)) return [`${stem}.py`];
  return name && survey(stem, 1).files.some((file) => file.endsWith('.py')) ? [stem] : [];
}

export function pythonImports(text: string, root: string): string[] {
  return [...text.matchAll(PYTHON_IMPORT)]
    .flatMap(([, from, listed = '']) => from ?? listed.split(','))
    .flatMap((item) => pythonModule(item.trim().split(/\s/)[0] as string, root));
}

/** Files named on a line that works out the script's own folder, as `$(dirname "$0")/prompt.txt` does. */
export function filesBeside(text: string, folder: string): string[] {
  return text
    .split('\n')
    .filter((line) => SPEAKS_OF_OWN_FOLDER.test(line))
    .flatMap((line) => line.match(/(?<=["'`)}]|\$\w{1,40}(?=\/))[\w./-]+/g) ?? [])
    .map((name) => path.join(folder, name))
    .filter(isFile);
}
