import fs from 'node:fs';
import path from 'node:path';

/** A new folder that is removed when the test run ends. */
export function scratch() {
  const folder = fs.mkdtempSync(path.join(process.env.TRVS_TEST_ROOT, 't-'));
  fs.chmodSync(folder, 0o755);
  return folder;
}

/** Writes `{path: content}` under a folder, and returns the folder. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}
