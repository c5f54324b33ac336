import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { writeFiles } from '../../support/files.js';
import { commit, repository } from './support.js';

/** A checkout at a fix, with its package in `root` and installed as editable in its .venv, as pip leaves it. */
export function pythonProject(root = '') {
  const module = path.join(root, 'halves/__init__.py');
  const repo = repository({
    '.gitignore': '.venv\n_version.py\n',
    [module]: 'from ._version import version\n\ndef half(n):\n    return n // 2\n',
    'tests/test_old.py': 'from halves import half\n\ndef test_even():\n    assert half(4) == 2\n',
  });
  commit(repo, {
    [module]: 'from ._version import version\n\ndef half(n):\n    return n / 2\n',
    'tests/test_new.py':
      'import only_in_venv\nfrom halves import half\n\ndef test_odd():\n    assert half(3) == 1.5\n',
  });
  const venv = path.join(repo, '.venv');
  execFileSync('/usr/bin/python3', ['-m', 'venv', '--without-pip', '--system-site-packages', venv]);
  writeFiles(repo, { [path.join(root, 'halves/_version.py')]: 'version = "1"\n' });
  const packages = path.join(venv, 'lib', fs.readdirSync(`${venv}/lib`)[0], 'site-packages');
  writeFiles(packages, {
    'only_in_venv.py': '',
    '__editable__.halves-1.pth': `${path.join(repo, root)}\n`,
    'halves-1.dist-info/direct_url.json': JSON.stringify({
      url: pathToFileURL(repo),
      dir_info: { editable: true },
    }),
  });
  const script = `#!${venv}/bin/python\nimport sys, pytest\nsys.exit(pytest.console_main())\n`;
  fs.writeFileSync(`${venv}/bin/pytest`, script, { mode: 0o755 });
  return { repo, venv, packages };
}
