import fs from 'node:fs';
import { shellWord } from '../core/text.js';
import { SANDBOX_OWNER } from '../execution/bubblewrap/privileges.js';
import type { Toolchain } from '../toolchain/toolchain.js';

/** Why tests that pass for root may fail in its sandbox. A tool reports a folder that it cannot enter as empty. */
export function closedFoldersAdvice({ mounts }: Toolchain): string {
  if (SANDBOX_OWNER === undefined) return '';
  const closed = mounts.filter((mount) => {
    const stat = fs.statSync(mount, { throwIfNoEntry: false });
    return stat && stat.uid !== SANDBOX_OWNER && !(stat.mode & fs.constants.S_IROTH);
  });
  if (closed.length === 0) return '';
  return ` Root's sandbox runs the tests as nobody, who cannot read ${closed.join(' or ')}. Run trvs as an ordinary user, or: chmod -R o+rX ${closed.map(shellWord).join(' ')}`;
}
