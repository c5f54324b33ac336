import { describe, expect, test } from 'vitest';
import { editableRule } from '../../src/scoring/v1/editable.js';

function tree(files) {
  const read = (path) =>
    Object.hasOwn(files, path) ? { mode: 'file', bytes: Buffer.from(files[path]) } : undefined;
  return {
    read,
    modeOf: (path) => read(path)?.mode,
    countUnder: (folder) => Object.keys(files).filter((path) => path.startsWith(`${folder}/`)).length,
  };
}

const manifest = { name: 'm', main: 'a.js', scripts: { test: 'npm run unit', unit: 'node tools/unit.js' } };
const subject = tree({
  'package.json': JSON.stringify(manifest),
  '.mocharc.yml': 'require:\n  - tools/hooks.js\n',
  'vitest.config.ts': "export default { test: { setupFiles: ['./tools/prepare.ts'] } }",
  'pkg/__init__.py': '',
  'pkg/test/__init__.py': '',
  'lib/test.js': '',
  'queue.py': '',
  'checks.py': '',
});

function rule(overrides = {}) {
  const task = {
    editable: null,
    hidden: tree({ 't.py': '', 'spec/deep/a.js': '' }),
    hiddenDeletes: ['old/gone.py'],
    dependencyFolders: ['vendor/deps'],
    commands: [
      ['python3', '-m', 'pytest', '--cov=m.py', '-p', 'plug', 'checks.py::test_a', 'pkg'],
      ['sh', '-c', './run.sh && node verify/*.js'],
      ['npm', 'test'],
    ],
    env: { PYTHONPATH: '/workspace/lib', NODE_OPTIONS: '--require ./preload' },
    ...overrides,
  };
  const isEditable = editableRule(task, subject);
  return (path, text = '', mode = 'file') =>
    isEditable({ path, content: { mode, bytes: Buffer.from(text) } });
}

const words = (text) => text.trim().split(/\s+/);

describe('the default rule', () => {
  const isEditable = rule();

  test.each(
    words(`
      m.py helper.py _util.py queue.py setup.py Makefile README.md index.js config.js lib/test.js lib/config.js
      pkg/types.py pkg/pytest.py pkg/testing/tools.py pkg/test/client.py pkg/commands/test.py testing/tools.py
      src/spec/parser.js src/latest.js src/contest.py lib/assert.js json/schema.json`),
  )('lets a fix change %s', (path) => expect(isEditable(path)).toBe(true));

  test.each(
    words(`
      test/a.js tests/data.json pkg/tests/util.py packages/a/test/b.js spec/helper.js a.test.ts src/a.spec.jsx
      test.js src/new/test.js test_a.py pkg/a_test.py src/__tests__/a.js src/__mocks__/fs.js a.snap
      conftest.py pkg/conftest.py pytest.ini .pytest.ini pyproject.toml tox.ini setup.cfg a.pth sitecustomize.py
      usercustomize/__init__.py x-1.dist-info/entry_points.txt x.egg-info/entry_points.txt __pycache__/t.pyc m.pyc
      pytest.py pytest/__init__.py _pytest/__init__.py pluggy.py pytest_cov.py unittest.py unittest/__init__.py
      argparse.py lib/json.py src/difflib.py xml.cpython-311-x86_64-linux-gnu.so t/__init__.py checks/__init__.py
      node_modules/tape/index.js lib/node_modules/tape.js .babelrc babel.config.js jest.config.cjs jest.setup.js
      vite.config.mts vitest.workspace.json postcss.config.js .mocharc.cjs .npmrc tsconfig.json
      checks.py plug.py run.sh verify/a.js tools/unit.js preload.js tools/hooks.js tools/prepare.ts`),
  )('drops a change to %s', (path) => expect(isEditable(path)).toBe(false));

  test('drops a symlink that stands in for a runner', () => {
    expect(isEditable('pytest', 'pkg', 'symlink')).toBe(false);
    expect(isEditable('lib/node_modules', '..', 'symlink')).toBe(false);
  });

  test("lets a fix change a package's entry points, and nothing that a runner reads", () => {
    const changed = (keys) => isEditable('package.json', JSON.stringify({ ...manifest, ...keys }));
    expect(changed({ main: 'b.js', version: '2.0.0' })).toBe(true);
    for (const keys of [{ scripts: {} }, { jest: {} }, { mocha: {} }, { name: 'tape' }, { imports: {} }]) {
      expect(changed(keys)).toBe(false);
    }
    expect(isEditable('package.json', '{')).toBe(false);
    expect(isEditable('lib/package.json', '{"type": "module"}')).toBe(true);
    expect(isEditable('lib/package.json', '{"name": "tape", "exports": "./x.js"}')).toBe(false);
  });
});

describe("an author's globs", () => {
  test.each(
    words('t.py t.py/x spec spec/deep old old/gone.py old/gone.py/x vendor vendor/deps vendor/deps/a.js'),
  )('never cover %s', (path) => expect(rule({ editable: ['**'] })(path)).toBe(false));

  test('replace the default rule', () => {
    const isEditable = rule({ editable: ['./lib/', 'src/*.js', 'conftest.py', '!lib/frozen'] });
    expect(words('lib/a/.b.js src/a.js conftest.py').filter((path) => !isEditable(path))).toEqual([]);
    expect(words('m.py src/a/b.js lib/frozen/a.js').filter((path) => isEditable(path))).toEqual([]);
    expect(rule({ editable: [] })('m.py')).toBe(false);
  });
});
