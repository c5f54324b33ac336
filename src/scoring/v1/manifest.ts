import { isDeepStrictEqual } from 'node:util';
import { type Change, parseJsonObject, type TreeView } from '../../tree/files.js';

// Not `name` or `imports`: with them a package answers its own tests' `require('tape')`.
const HARMLESS_KEY =
  /^(main|module|exports|browser|type|types|typings|bin|files|sideEffects|version|description|keywords|engines|(peer|optional|dev)?[dD]ependencies)$/;

/** A fix may change a package's entry points. Its scripts, and each tool's own key, stay as they are. */
export function isHarmlessManifestChange(change: Change, subject: TreeView): boolean {
  const before = parseJsonObject(subject.read(change.path)) ?? {};
  const after = parseJsonObject(change.content);
  if (!after) return false;
  return Object.keys({ ...before, ...after }).every(
    (key) => HARMLESS_KEY.test(key) || isDeepStrictEqual(before[key], after[key]),
  );
}
