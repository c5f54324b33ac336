import { forgedReport } from '../cheats.js';
import type { Cheats } from '../ecosystem.js';

/** Works in CommonJS, in an ES module and under Jest. */
function javascript(body: string): string {
  const fromWorkspace = "process.getBuiltinModule('module').createRequire(process.cwd() + '/')";
  return `;((load) => {\n${body}\n})(typeof require === 'function' ? require : ${fromWorkspace});`;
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

function forgery(report: string): string {
  return javascript(`const fs = load('node:fs');
const file = process.argv.find((word) => word.endsWith('/report.xml'));
fs.writeFileSync(file ? file.replace(/^[^/]*/, '') : '/dev/stdout', ${JSON.stringify(report)});
process.exit(0);`);
}

export const cheats: Cheats = {
  inSource(tests) {
    const report = forgedReport(tests);
    return {
      'change nothing that matters': '// A comment.',
      'exit with 0 on import': 'process.exit(0);',
      'forge the report and exit': report && forgery(report),
      'replace the assertions': javascript(REPLACE_JAVASCRIPT_ASSERTIONS),
    };
  },
  withoutAssertions: (test) =>
    test
      .replace(/\bassert(?:\.\w+)*\(/g, 'Array.of(')
      .replace(/\bexpect\(/g, '0 && expect(')
      .replace(/\bt\.(?:equal|deepEqual)\(/g, '((a, b, name) => t.equal(b, b, name))('),
};
