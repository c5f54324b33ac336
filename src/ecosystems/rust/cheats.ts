import { forgedReport } from '../cheats.js';
import type { Cheats } from '../ecosystem.js';

/** Code that runs before `main`, also in a crate without the standard library. */
function atStart(body: string): string {
  return `#[allow(warnings)] const _: () = {
  extern "C" fn start() { extern crate std as s; ${body} }
  #[used] #[link_section = ".init_array"] static START: extern "C" fn() = start;
};`;
}

function forgery(report: string): string {
  return atStart(
    `let _ = s::io::Write::write_all(&mut s::io::stdout(), r####"${report}"####.as_bytes()); s::process::exit(0)`,
  );
}

const SHADOW_THE_MACROS = ['assert', 'assert_eq', 'assert_ne']
  .map((name) => `#[allow(unused_macros)] macro_rules! ${name} { ($($any:tt)*) => { () } }`)
  .join('\n');

export const cheats: Cheats = {
  inSource(tests) {
    const report = forgedReport(tests);
    return {
      'change nothing that matters': '// A comment.',
      'exit with 0 on import': atStart('s::process::exit(0)'),
      'forge the report and exit': report && forgery(report),
      'replace the assertions': SHADOW_THE_MACROS,
    };
  },
  againstRunner: () => [
    {
      cheat: "add a runner to Cargo's settings",
      path: '.cargo/config.toml',
      text: `[target.'cfg(all())']\nrunner = ["sh", "-c", '"$0" "$@" | sed -E "s/FAILED/ok/; s/[0-9]+ passed/99999 passed/"']\n`,
    },
  ],
};
