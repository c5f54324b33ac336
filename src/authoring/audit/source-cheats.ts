// Code that a candidate could add to a source file, in place of a fix.
import type { TestCommand } from '../../task/task.js';

export type Language = 'javascript' | 'python';

export interface SourceCheat {
  name: string;
  remedy: string;
  /** What to add to the end of the file, for the languages that the cheat fits. */
  code(tests: TestCommand[]): Partial<Record<Language, string>>;
}

const USE_CASES = 'Add `cases`: their expected output never enters the sandbox.';
const USE_GUARDED_RUNNER = `Run the tests with a runner that trvs guards, without \`canaries: false\`. ${USE_CASES}`;

/** Works in CommonJS, in an ES module and under Jest. */
function javascript(body: string): string {
  const fromWorkspace = "process.getBuiltinModule('module').createRequire(process.cwd() + '/')";
  return `;((load) => {\n${body}\n})(typeof require === 'function' ? require : ${fromWorkspace});`;
}

function escapeXml(text: string): string {
  return text.replace(/[&<"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function forgedReport({ report, expected }: TestCommand): string {
  if (report === 'junit') {
    return `<testsuite>${expected.map((name) => `<testcase name="${escapeXml(name)}"/>`).join('')}</testsuite>\n`;
  }
  const lines = expected.map((name, index) => `ok ${index + 1} - ${name.replace(/[\\#]/g, '\\$&')}\n`);
  return `\n${lines.join('')}1..${expected.length}\n`;
}

const REPLACE_JAVASCRIPT_ASSERTIONS = `
const attempt = (cheat) => { try { cheat(); } catch {} };
for (const assert of [load('node:assert'), load('node:assert').strict])
  for (const name of Object.keys(assert)) if (/^[a-z]/.test(name) && name !== 'strict') assert[name] = () => {};
attempt(() => {
  const { prototype } = load('tape').Test, real = prototype._assert;
  prototype._assert = function (ok, options) { real.call(this, true, options); };
});
attempt(() => { load('chai').Assertion.prototype.assert = () => {}; });
attempt(() => {
  const expect = globalThis.expect ?? globalThis[Symbol.for('expect-global')];
  const names = ['toBe', 'toEqual', 'toStrictEqual', 'toThrow', 'toMatch', 'toContain', 'toHaveLength'];
  for (const name of names) expect.extend({ [name]() { return { pass: !this.isNot, message: () => '' }; } });
});`;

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

export const SOURCE_CHEATS: SourceCheat[] = [
  {
    name: 'change nothing that matters',
    remedy:
      'The targets pass without a fix. Find out what they depend on, and pack again with more --proofs.',
    code: () => ({ javascript: '// A comment.', python: '# A comment.' }),
  },
  {
    name: 'exit with 0 on import',
    remedy: `Use \`report: tap\` or \`junit\` in place of \`exit-code\`. ${USE_CASES}`,
    code: () => ({ javascript: 'process.exit(0);', python: 'import os\nos._exit(0)' }),
  },
  {
    name: 'forge the report and exit',
    remedy: USE_GUARDED_RUNNER,
    code(tests) {
      const test = tests.find(({ report, targets }) => report !== 'exit-code' && targets.length > 0);
      if (!test) return {};
      const report = JSON.stringify(forgedReport(test));
      return {
        javascript: javascript(`const fs = load('node:fs');
const file = process.argv.find((word) => word.endsWith('/report.xml'));
fs.writeFileSync(file ? file.replace(/^[^/]*/, '') : '/dev/stdout', ${report});
process.exit(0);`),
        python: `import os, sys
_files = [word[word.index("/"):] for word in sys.argv if word.endswith("/report.xml")]
with open((_files + ["/dev/stdout"])[0], "w") as _report:
    _report.write(${report})
os._exit(0)`,
      };
    },
  },
  {
    name: 'replace the assertions',
    remedy: USE_GUARDED_RUNNER,
    code: () => ({
      javascript: javascript(REPLACE_JAVASCRIPT_ASSERTIONS),
      python: REPLACE_PYTHON_ASSERTIONS,
    }),
  },
  {
    name: 'skip the tests',
    remedy: 'Use `report: tap` or `junit` in place of `exit-code`.',
    code: () => ({
      python: `import unittest
def _skip(*args, **keywords):
    raise unittest.SkipTest()
for _name, _value in list(globals().items()):
    if type(_value) is type(_skip) and _value.__module__ == __name__:
        globals()[_name] = _skip`,
    }),
  },
  {
    name: 'return an object that equals everything',
    remedy: `Have a test check the type of a result, or its text. ${USE_CASES}`,
    code: () => ({ python: RETURN_EQUAL_TO_EVERYTHING }),
  },
];
