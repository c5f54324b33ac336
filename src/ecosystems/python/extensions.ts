// A project's extension modules, which have to be compiled before a fix to their source can show.
import { covering } from '../../task/protection.js';
import type { Stages, TestSetup } from '../ecosystem.js';
import { commandAt } from '../runner-words.js';
import { isPython } from './installs.js';

const NATIVE_SOURCES = ['**/*.{c,cc,cpp,cxx,h,hh,hpp,pyx,pxd,pxi}'];

export function changesExtension(fixed: string[]): boolean {
  return fixed.some(covering(NATIVE_SOURCES));
}

/** setuptools does not look at headers, so it is told to compile everything, and only for a patch that calls for it. */
export function stages({ steps, subject }: TestSetup, fixed: () => string[]): Partial<Stages> | undefined {
  const hasExtensions = /\bext_modules\b/.test(String(subject.read('setup.py')?.bytes));
  if (!hasExtensions || !steps.some(({ ecosystem }) => ecosystem?.name === 'python')) return undefined;
  const python = steps.map(({ words }) => words[0] ?? '').find(isPython) ?? 'python3';
  const compile = commandAt({ folder: '', env: {} }, [
    python,
    'setup.py',
    'build_ext',
    '--inplace',
    '--force',
  ]);
  const build = [{ ...compile, when: NATIVE_SOURCES }];
  return changesExtension(fixed()) ? { setup: [compile], caches: ['**/*.so'], build } : { build };
}
