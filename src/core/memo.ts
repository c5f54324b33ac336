import fs from 'node:fs';
import path from 'node:path';
import { writeFileAtomic } from './atomic.js';
import { canonicalJson, sha256 } from './ids.js';
import { userFolder } from './locations.js';

// Each build or installation of trvs may prove things differently.
const build = fs.statSync(new URL(import.meta.url)).ctimeMs;

/** Work that this user has done before, by all that it depended on. Losing it costs only time. */
export class Remembered {
  private readonly file: string;

  constructor(kind: 'proof' | 'admission' | 'package', inputs: unknown) {
    this.file = path.join(userFolder('CACHE'), 'checks', `${kind}-${sha256(canonicalJson([build, inputs]))}`);
  }

  read(): Buffer | undefined {
    return fs.existsSync(this.file) ? fs.readFileSync(this.file) : undefined;
  }

  /** Proofs hold the expected values of cases, so only their owner may read them. */
  write(content = ''): Promise<void> {
    return writeFileAtomic(this.file, content, 0o600).catch(() => {});
  }
}
