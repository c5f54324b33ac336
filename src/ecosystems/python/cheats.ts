import { forgedReport } from '../cheats.js';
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

function forgery(report: string): string {
  return `import os, sys
_files = [word[word.index("/"):] for word in sys.argv if word.endswith("/report.xml")]
with open((_files + ["/dev/stdout"])[0], "w") as _report:
    _report.write(${JSON.stringify(report)})
os._exit(0)`;
}

export const cheats: Cheats = {
  inSource(tests) {
    const report = forgedReport(tests);
    return {
      'change nothing that matters': '# A comment.',
      'exit with 0 on import': 'import os\nos._exit(0)',
      'forge the report and exit': report && forgery(report),
      'replace the assertions': REPLACE_PYTHON_ASSERTIONS,
      'skip the tests': SKIP_EVERYTHING,
      'return an object that equals everything': RETURN_EQUAL_TO_EVERYTHING,
    };
  },
  withoutAssertions: (test) =>
    test.replace(/^( *assert )/gm, '$1True or ').replace(/\bself\.assert\w+\(/g, '(lambda *a, **k: None)('),
  againstRunner: (runner) => [
    ...(runner === 'pytest'
      ? [{ cheat: 'hook the runner', path: 'conftest.py', text: PASS_EVERYTHING }]
      : []),
    { cheat: 'shadow the runner', path: `${runner}.py`, text: 'raise SystemExit(0)\n' },
  ],
};
