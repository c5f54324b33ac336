import { type Bytes, toBytes } from './bytes.js';

const LETTERS = 'abtnvfr"\\';
const CHARACTERS = '\x07\b\t\n\v\f\r"\\';

/** A path as git writes it in a header: in C quotes when it has anything but printable ASCII. */
export function quoteName(path: string): Bytes {
  const bytes = toBytes(Buffer.from(path));
  const escaped = bytes.replace(/[^ -~]|["\\]/g, (character) => {
    const letter = LETTERS[CHARACTERS.indexOf(character)];
    return `\\${letter ?? character.charCodeAt(0).toString(8).padStart(3, '0')}`;
  });
  return escaped === bytes ? bytes : `"${escaped}"`;
}

/** Reads the C-quoted name that starts a text, if one does. */
export function unquoteName(text: Bytes): { name: Bytes; rest: Bytes } | undefined {
  const match = /^"((?:[^"\\]|\\[abtnvfr"\\]|\\[0-3][0-7]{2})*)"/.exec(text);
  if (!match) return undefined;
  const name = (match[1] ?? '').replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
    code.length === 3
      ? String.fromCharCode(Number.parseInt(code, 8))
      : CHARACTERS.charAt(LETTERS.indexOf(code)),
  );
  return { name, rest: text.slice(match[0].length) };
}
