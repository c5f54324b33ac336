const decoder = new TextDecoder();

/** UTF-8, without a leading byte order mark. */
export function decodeText(bytes: Uint8Array): string {
  return decoder.decode(bytes);
}

// Control characters, line separators and the marks that reorder text.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const UNPRINTABLE_IN_TEXT = new RegExp(`[${UNPRINTABLE.source}--[\\n\\t]]`, 'gv');

function escaped(character: string): string {
  return character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Untrusted text as one terminal line: it can neither start a line nor send an escape. */
export function printableLine(text: string): string {
  return text.replace(UNPRINTABLE, escaped);
}

/** Untrusted text for a terminal, with its line breaks and tabs. */
export function printableText(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNPRINTABLE_IN_TEXT, escaped);
}

/** Keeps the start and the end of a long text, and says how much is left out. */
export function keepEnds(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  const gap = `\n[… ${text.length - 2 * half} characters left out …]\n`;
  return `${text.slice(0, half)}${gap}${text.slice(-half)}`.toWellFormed();
}

/** One word for a POSIX shell. */
export function shellWord(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
