import fs from 'node:fs';
import path from 'node:path';
import { writeFileAtomic } from './atomic.js';
import { canonicalJson, sha256 } from './ids.js';
import { trvsVersion, userFolder } from './locations.js';

type MemoKind =
  | 'proof'
  | 'refusal'
  | 'log'
  | 'migration'
  | 'text'
  | 'admission'
  | 'control'
  | 'image'
  | 'package'
  | 'passages';

let version: string | undefined;

/** The name of some work that may have been done before: all that it depended on, and this release of trvs. */
export function workKey(inputs: unknown): string {
  version ??= trvsVersion();
  return sha256(canonicalJson([version, inputs]));
}

/** Work that this user has done before. Losing it costs only time. */
export class Memo {
  readonly file: string;

  constructor(kind: MemoKind, inputs: unknown) {
    this.file = path.join(userFolder('CACHE'), 'checks', `${kind}-${workKey(inputs)}`);
  }

  read(): Buffer | undefined {
    return fs.existsSync(this.file) ? fs.readFileSync(this.file) : undefined;
  }

  /** Says whether it was kept. Proofs hold the expected values of cases, so only their owner may read them. */
  write(content: string | Buffer = ''): Promise<boolean> {
    return writeFileAtomic(this.file, content, 0o600).then(
      () => true,
      () => false,
    );
  }
}
