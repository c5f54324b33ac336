/** A secret is echoed inside JSON, a URL or base64, and each library escapes other characters. */
function spellingsOf(secret: string): string[] {
  const json = JSON.stringify(secret).slice(1, -1);
  const hex = (character: string): string => character.charCodeAt(0).toString(16);
  return [
    secret,
    secret.trim(),
    json,
    json.replaceAll('/', '\\/'), // PHP
    json.replace(/[<>&=']/g, (character) => `\\u00${hex(character)}`), // Gson
    json.replace(/[<>&+']/g, (character) => `\\u00${hex(character).toUpperCase()}`), // .NET
    encodeURIComponent(secret.toWellFormed()),
    new URLSearchParams(`key=${secret.replaceAll('&', '%26')}`).get('key') as string,
    ...[secret, `${secret}\n`].map((text) => Buffer.from(text).toString('base64')),
  ];
}

/** One character for each byte, so that a search is exact in any file. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** Replaces known secrets, in each of their usual spellings, with marks. */
export class Redactor {
  /** The longest first, so that a secret inside another leaves no part of that one. */
  private replacements: { spelling: string; mark: string }[] = [];

  get isEmpty(): boolean {
    return this.replacements.length === 0;
  }

  /** A spelling under `shortest` characters is left alone: it would hit ordinary words. */
  add(secret: string, mark: string, shortest: number): void {
    if (secret.trim().length < shortest) return;
    const known = new Set(this.replacements.map(({ spelling }) => spelling));
    const added = [...new Set(spellingsOf(secret))]
      .filter((spelling) => spelling.length >= shortest && !known.has(spelling))
      .map((spelling) => ({ spelling, mark }));
    this.replacements = [...this.replacements, ...added].sort(
      (a, b) => b.spelling.length - a.spelling.length,
    );
  }

  redact(text: string): string {
    return this.replacements.reduce((rest, { spelling, mark }) => rest.replaceAll(spelling, mark), text);
  }

  /** A spelling that `original` holds already is no secret, and stays. */
  redactBytes(bytes: Buffer, original?: Buffer): Buffer {
    const found = this.replacements.filter(
      ({ spelling }) => bytes.includes(spelling) && !original?.includes(spelling),
    );
    if (found.length === 0) return bytes;
    const text = found.reduce(
      (rest, { spelling, mark }) => rest.replaceAll(asBytes(spelling), asBytes(mark)),
      bytes.toString('latin1'),
    );
    return Buffer.from(text, 'latin1');
  }
}
