import { isDeepStrictEqual } from 'node:util';
import { decodeText } from '../../core/text.js';
import type { Change, FileContent, TreeView } from '../../tree/files.js';

// Not `name` or `imports`: with them a package answers its own tests' `require('tape')`.
const HARMLESS_KEY =
  /^(main|module|exports|browser|type|types|typings|bin|files|sideEffects|version|description|keywords|engines|(peer|optional|dev)?[dD]ependencies)$/;

/** The keys of a package.json, or undefined when it is no JSON object. */
export function parseManifest(content: FileContent | null | undefined): Record<string, unknown> | undefined {
  if (!content || content.mode === 'symlink') return undefined;
  try {
    const manifest: unknown = JSON.parse(decodeText(content.bytes));
    return manifest instanceof Object ? (manifest as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** A fix may change a package's entry points. Its scripts, and each tool's own key, stay as they are. */
export function isHarmlessManifestChange(change: Change, subject: TreeView): boolean {
  const before = parseManifest(subject.read(change.path)) ?? {};
  const after = parseManifest(change.content);
  if (!after) return false;
  return Object.keys({ ...before, ...after }).every(
    (key) => HARMLESS_KEY.test(key) || isDeepStrictEqual(before[key], after[key]),
  );
}
