import { printableLine } from '../../core/text.js';

/** Damage that had one reading. `hunk` counts from 1 within the file's section. */
export interface Repair {
  code: string;
  path: string | null;
  hunk: number | null;
}

export function describeRepair({ code, path, hunk }: Repair): string {
  return printableLine(`${path ?? 'patch'}${hunk === null ? '' : `, hunk ${hunk}`}: ${code}`);
}
