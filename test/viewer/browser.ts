import fs from 'node:fs';
import path from 'node:path';
import { chromium } from 'playwright-core';

/** The Chromium on PATH. It resolves no name, so nothing can leave loopback. */
export function launchChromium() {
  const executablePath = (process.env.PATH ?? '')
    .split(path.delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser'].map((name) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));
  if (!executablePath) throw new Error('Chromium is not on PATH. On Debian: apt-get install chromium');
  return chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
