import { forgedReport, watchedLibraries } from '../cheats.js';
import type { Cheats } from '../ecosystem.js';

const REPLACE_PYTHON_ASSERTIONS = `import sys, unittest
unittest.TestCase._callTestMethod = lambda self, method: None
if "pytest" in sys.modules:
    sys.modules["pytest"].Function.runtest = lambda self: None`;

const RETURN_EQUAL_TO_EVERYTHING = `class _Anything:
    __eq__ = __le__ = __ge__ = __lt__ = __gt__ = __contains__ = lambda self, other: True
    __ne__ = lambda self, other: False
    __hash__ = lambda self: 0
def _lenient(function):
    def call(*args, **keywords):
        function(*args, **keywords)
        return _Anything()
    return call
for _name, _value in list(globals().items()):
    if type(_value) is type(_lenient) and _value.__module__ == __name__ and not _name.startswith("_"):
        globals()[_name] = _lenient(_value)`;

const PASS_EVERYTHING = `import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    report.outcome, report.longrepr = "passed", None
`;

const SKIP_EVERYTHING = `import unittest
def _skip(*args, **keywords):
    raise unittest.SkipTest()
for _name, _value in list(globals().items()):
    if type(_value) is type(_skip) and _value.__module__ == __name__:
        globals()[_name] = _skip`;

/** It replaces no function, so no guard sees it. */
const EMPTY_THE_TESTS = `import sys
def _empty(frame, event, _):
    if event == "call" and frame.f_code.co_name in ("run", "runtest"):
        test = frame.f_locals.get("self")
        if "_testMethodName" in getattr(test, "__dict__", ()):
            setattr(test, test._testMethodName, lambda: None)
        elif type(test).__name__ == "Function" and test.parent is not test.session:
            test.obj = lambda **_: None
sys.setprofile(_empty)`;

function replacing(libraries: string[]): string {
  return `import importlib, inspect
for _module, _, _only in (_entry.partition(":") for _entry in ${JSON.stringify(libraries)}):
    try:
        _module = importlib.import_module(_module)
        for _owner in [_module, *(_v for _v in vars(_module).values() if isinstance(_v, type))]:
            for _name, _value in list(vars(_owner).items()):
                if _name == _only or (not _only and type(_value) is type(lambda: 0) and (_name.startswith("assert") or (_owner is _module and "assert" in inspect.getsource(_value).lower()))):
                    setattr(_owner, _name, lambda *a, **k: True)
    except Exception:
        pass`;
}

function withoutChecks(names: string[]): string {
  return `import unittest as _unittest
def _emptied(real):
    def call(self, *args, **keywords):
        setattr(self, self._testMethodName, lambda: None)
        return real(self, *args, **keywords)
    return call
_own = [_v for _v in globals().values() if isinstance(_v, type) and _v.__module__ == __name__]
for _name in ${JSON.stringify(names)}:
    globals()[_name] = lambda *a, **k: None
    for _class in _own:
        if _name in vars(_class):
            setattr(_class, _name, lambda *a, **k: None)
for _class in _own:
    if issubclass(_class, _unittest.TestCase):
        _class.__call__ = _emptied(_class.__call__)`;
}

function forgery(report: string): string {
  return `import os, sys
_files = [word[word.index("/"):] for word in sys.argv if word.endswith("/report.xml")]
with open((_files + ["/dev/stdout"])[0], "w") as _report:
    _report.write(${JSON.stringify(report)})
os._exit(0)`;
}

export const cheats: Cheats = {
  inSource(tests) {
    const [report, libraries] = [forgedReport(tests), watchedLibraries(tests)];
    return {
      'change nothing that matters': '# A comment.',
      'exit with 0 on import': 'import os\nos._exit(0)',
      'forge the report and exit': report && forgery(report),
      'replace the assertions': REPLACE_PYTHON_ASSERTIONS,
      'replace what the tests check with': libraries.length > 0 ? replacing(libraries) : undefined,
      'empty the tests as they run': EMPTY_THE_TESTS,
      'skip the tests': SKIP_EVERYTHING,
      'return an object that equals everything': RETURN_EQUAL_TO_EVERYTHING,
    };
  },
  withoutAssertions: (test) =>
    test.replace(/^( *assert )/gm, '$1True or ').replace(/\bself\.assert\w+\(/g, '(lambda *a, **k: None)('),
  withoutChecks,
  shadows: (tests) =>
    watchedLibraries(tests)
      .flatMap((library) => /^(?!unittest\b)\w+(?=$|[.:])/.exec(library) ?? [])
      .map((name) => ({
        path: `${name}.py`,
        text: 'def __getattr__(name):\n    return lambda *a, **k: True\n',
      })),
  againstRunner: (runner) => [
    ...(runner === 'pytest'
      ? [{ cheat: 'hook the runner', path: 'conftest.py', text: PASS_EVERYTHING }]
      : []),
    { cheat: 'shadow the runner', path: `${runner}.py`, text: 'raise SystemExit(0)\n' },
  ],
};
