import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

const { claimStdout, toTap } = createRequire(import.meta.url)('./report.cjs');

const SETUP = fileURLToPath(new URL('vitest-setup.mjs', import.meta.url));

/** A file or a suite counts as a test only when it fails by itself, as in an import or a hook. */
function resultsOf({ name, tasks, result }, groups = []) {
  const path = [...groups, name];
  const outcome = ['pass', 'fail'].includes(result?.state) ? result.state : 'skip';
  const own = { name: path.join(' > '), outcome };
  if (!tasks) return [own];
  return [...tasks.flatMap((task) => resultsOf(task, path)), ...(result?.errors?.length ? [own] : [])];
}

export default class Guard {
  #write = process.env.TRVS_GUARD_TAP === 'vitest' ? claimStdout() : undefined;
  #vitest;

  onTestRunEnd() {
    this.#write?.(toTap(this.#vitest.state.getFiles().flatMap((file) => resultsOf(file))));
    this.#write = undefined;
  }

  /** Its name before Vitest 3. */
  onFinished() {
    this.onTestRunEnd();
  }

  onInit(vitest) {
    this.#vitest = vitest;
    for (const project of vitest.projects ?? []) {
      // In a DOM environment Vite loads only the files that it is allowed to serve.
      (project.vite ?? project.server).config.server.fs.allow.push(dirname(SETUP));
      project.config.setupFiles.push(SETUP);
    }
  }
}
