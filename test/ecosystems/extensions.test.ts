import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { expect, test } from 'vitest';
import { pack } from '../../src/authoring/pack.js';
import { add, commit, repository } from '../authoring/sources/support.js';
import { scratch } from '../support/files.js';
import { scoreAll } from '../support/scored.js';

const PYTHON = '/usr/bin/python3';
const BEFORE = {
  '.gitignore': '*.so\nbuild\n',
  'setup.py':
    'from setuptools import Extension, setup\nsetup(name="pkg", packages=["pkg"], ext_modules=[Extension("pkg.core", ["pkg/core.c"])])\n',
  'pkg/__init__.py': 'from .core import answer\n',
  'pkg/answer.h': '#define ANSWER 1\n',
  'pkg/core.c': `#include <Python.h>
#include "answer.h"
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "core", 0, -1};
PyMODINIT_FUNC PyInit_core(void) {
  PyObject *module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "answer", ANSWER);
  return module;
}
`,
};
const TEST =
  'import unittest, pkg\nclass T(unittest.TestCase):\n    def test_two(self):\n        self.assertEqual(pkg.answer, 2)\n';

test("a fix to an extension is built, and the checkout's own build of it is left out", async () => {
  const repo = repository(BEFORE);
  commit(repo, { 'pkg/answer.h': '#define ANSWER 2\n', 'test_answer.py': TEST });
  execFileSync(PYTHON, ['setup.py', '-q', 'build_ext', '--inplace'], { cwd: repo, stdio: 'pipe' });
  const added = await add(repo, { command: [PYTHON, '-m', 'unittest'], timeout: 600 });
  const pkg = path.join(scratch(), 'pkg');
  await pack(added.folder, pkg, { proofs: 2 });
  const { header, python, wrong } = await scoreAll(pkg, BEFORE, {
    header: { 'pkg/answer.h': '#define ANSWER (1 + 1)\n' },
    python: { 'pkg/__init__.py': 'from .core import answer\nanswer += 1\n' },
    wrong: { 'pkg/__init__.py': 'from .core import answer\nanswer += 0\n' },
  });
  expect([header.reward, python.reward, wrong.reward]).toEqual([1, 1, 0]);
  expect([header.log, python.log].map((log) => log.includes('build_ext'))).toEqual([true, false]);
}, 600_000);
