import { fileURLToPath } from 'node:url';

const SETUP = fileURLToPath(new URL('vitest-setup.mjs', import.meta.url));

export default class AddSetupFile {
  onInit({ projects = [] }) {
    for (const { config } of projects) config.setupFiles.push(SETUP);
  }
}
