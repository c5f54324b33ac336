import path from 'node:path';
import { entriesOf, isFile } from '../../tree/folder.js';
import type { ScriptLoading } from '../ecosystem.js';

const PYTHON_IMPORT = /^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))/gm;

/** The file or the folder of a top-level Python module. */
function pythonModule(name: string, root: string): string[] {
  const stem = path.join(root, name.split('.')[0] as string);
  if (isFile(`${stem}.py`)) return [`${stem}.py`];
  return name && entriesOf(stem).some((entry) => entry.name.endsWith('.py')) ? [stem] : [];
}

function pythonImports(text: string, _folder: string, root: string): string[] {
  return [...text.matchAll(PYTHON_IMPORT)]
    .flatMap(([, from, listed = '']) => from ?? listed.split(','))
    .flatMap((item) => pythonModule(item.trim().split(/\s/)[0] as string, root));
}

export const scripts: ScriptLoading = {
  importsOf: pythonImports,
  modules: { filesOf: pythonModule, variable: 'PYTHONPATH' },
};
