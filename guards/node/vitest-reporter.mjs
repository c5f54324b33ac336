import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

const SETUP = fileURLToPath(new URL('vitest-setup.mjs', import.meta.url));

export default class AddSetupFile {
  onInit({ projects = [] }) {
    for (const project of projects) {
      // In a DOM environment Vite loads only the files that it is allowed to serve.
      (project.vite ?? project.server).config.server.fs.allow.push(dirname(SETUP));
      project.config.setupFiles.push(SETUP);
    }
  }
}
