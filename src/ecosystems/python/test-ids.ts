/** The words of a test's name, without what runners disagree on: `a/b.py::C::t[x]` and `a.b.C > t[x]` are alike. */
export function wordsOfTestId(name: string): string {
  const [, method, owner] = /^(\w+) \(([\w.]+?)(?:\.\1)?\)$/.exec(name) ?? [];
  const whole = method ? `${owner}.${method}` : name.replace(/\.py(?=::)/, '');
  return whole
    .split(/[\s>:./]+/)
    .join(' ')
    .trim();
}
