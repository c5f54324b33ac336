import { posix } from 'node:path';
import { ancestorsOf, type Change, type TreeView } from '../../tree/files.js';
import { isHarmlessManifestChange } from './manifest.js';
import { type NamedPaths, namedPaths, type TestSetup } from './named-paths.js';
import { moduleAt, shadowsInstalledModule } from './python-modules.js';

const SCRIPT = String.raw`\.[cm]?[jt]sx?`;

function anyOf(...names: string[]): RegExp {
  return new RegExp(`^(?:${names.join('|')})$`, 's');
}

const TEST_FILE = anyOf(
  String.raw`test_.*\.py|.*_test\.(?:py|go)|tests\.py|.*\.snap(?:shot)?`,
  `.*[._-]test${SCRIPT}|.*\\.spec${SCRIPT}|test-.*${SCRIPT}`,
);

/** A test at the top of a repository. Further down it is as often a module about testing. */
const BARE_TEST_FILE = anyOf(String.raw`test\.py`, `tests?${SCRIPT}`);

const RUNNER_FILE = anyOf(
  String.raw`conftest\.py|\.?pytest\.(?:ini|toml)|pyproject\.toml|tox\.ini|setup\.cfg|\.coveragerc`,
  String.raw`(?:site|user)customize(?:\..*)?|pyvenv\.cfg|.*\.(?:py[co]|egg-link)`,
  String.raw`(?:vite|vitest|jest|babel|postcss|node)\.(?:.*\.)?(?:config|workspace|projects|setup)\..*`,
  String.raw`\.(?:mocha|babel|swc|postcss|tap|nyc|c8|npm|yarn)rc(?:\..*)?|mocha\.opts|\.pnp\..*`,
  String.raw`[jt]sconfig(?:\..*)?\.json|setupTests${SCRIPT}|.*\.pth`,
);

/** Any name on a path. A symlink by such a name is as good as the folder. */
const RUNNER_FOLDER = anyOf(
  'node_modules|site-packages|__pycache__|__pypackages__|(?:site|user)customize',
  '__(?:tests|mocks|snapshots|fixtures)__',
  String.raw`\.pytest_cache|.*\.(?:dist-info|egg-info|egg|DIST-INFO|EGG-INFO)`,
);

const MAYBE_TEST_FOLDER = anyOf('test|testing|specs?|e2e|fixtures|testdata|t');

/** Everything but tests, and the files that configure, hook or shadow a test runner. */
export function defaultRule(
  task: TestSetup & { hidden: TreeView },
  subject: TreeView,
): (change: Change) => boolean {
  const named = namedPaths(task, [task.hidden, subject]);

  function isTestOrHook(path: string): boolean {
    const name = posix.basename(path);
    if (TEST_FILE.test(name) || RUNNER_FILE.test(name) || named.hasFile(path)) return true;
    if (BARE_TEST_FILE.test(name) && (path === name || (!name.endsWith('.py') && !subject.modeOf(path))))
      return true;
    if (path.split('/').some((part) => RUNNER_FOLDER.test(part))) return true;
    return ancestorsOf(path).some((folder) => isTestFolder(folder, task.hidden, subject, named));
  }

  /** Python takes a package or a compiled module before the `.py` file of the same name. */
  function displacesTest(change: Change): boolean {
    const module = moduleAt(change);
    const source = `${module}.py`;
    if (module === undefined || source === change.path) return false;
    return (
      task.hidden.modeOf(source) !== undefined ||
      (subject.modeOf(source) !== undefined && isTestOrHook(source))
    );
  }

  return (change) => {
    if (isTestOrHook(change.path) || displacesTest(change)) return false;
    if (posix.basename(change.path) === 'package.json') return isHarmlessManifestChange(change, subject);
    return !shadowsInstalledModule(change, named.importRoots, subject);
  };
}

function isTestFolder(folder: string, hidden: TreeView, subject: TreeView, named: NamedPaths): boolean {
  const name = posix.basename(folder);
  if (name === 'tests') return true;
  if (!MAYBE_TEST_FOLDER.test(name)) return false;
  if (hidden.countUnder(folder) > 0 || named.hasFolder(folder)) return true;
  // A subpackage called `test`, like django.test, is a library's support for its users' tests.
  const isPackage = (path: string): boolean => subject.modeOf(`${path}/__init__.py`) !== undefined;
  return name === 'test' && !(isPackage(folder) && isPackage(posix.dirname(folder)));
}
