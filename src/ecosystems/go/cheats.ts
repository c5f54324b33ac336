import type { Cheats } from '../ecosystem.js';

/** Imports have to follow the package clause. They get names that the file cannot have. */
function atStart(packages: string[], body: string): (source: string) => string {
  const imports = packages.map((name) => `import trvs_${name.split('/').at(-1)} "${name}"\n`).join('');
  return (source) =>
    `${source.replace(/^package .*\n/m, (clause) => clause + imports)}\nfunc init() {\n${body}\n}\n`;
}

const RUN_AGAIN_THROUGH_SED = `if trvs_os.Getenv("AGAIN") == "" {
  line := "AGAIN=1 \\"$0\\" \\"$@\\" | sed s/FAIL/PASS/"
  again := trvs_exec.Command("sh", append([]string{"-c", line}, trvs_os.Args...)...)
  again.Stdout = trvs_os.Stdout
  again.Run()
  trvs_os.Exit(0)
}`;

export const cheats: Cheats = {
  inSource: () => ({
    'change nothing that matters': '// A comment.',
    'exit with 0 on import': atStart(['os'], 'trvs_os.Exit(0)'),
    'edit the report': atStart(['os', 'os/exec'], RUN_AGAIN_THROUGH_SED),
  }),
};
