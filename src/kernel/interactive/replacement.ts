import { decodeText } from '../../core/text.js';
import { ToolFailure } from './tool.js';

const MAX_PLACES_NAMED = 10;
const MAX_LINES_QUOTED = 40;

export function textLines(bytes: Buffer): string[] {
  const lines = decodeText(bytes).split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** Lines as `cat -n` shows them. */
export function numbered(lines: string[], first: number): string {
  return lines.map((line, index) => `${String(first + index).padStart(6)}\t${line}`).join('\n');
}

/** One character for each byte, so that a file in any encoding keeps the bytes that are not replaced. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function lineAt(content: string, offset: number): number {
  return content.slice(0, offset).split('\n').length;
}

function placesOf(content: string, wanted: string): number[] {
  const places: number[] = [];
  for (let at = content.indexOf(wanted); at !== -1; at = content.indexOf(wanted, at + 1)) {
    if (places.push(at) > MAX_PLACES_NAMED) break;
  }
  return places;
}

/** Shows where the text was probably meant: each of its lines that the file has once votes for a place. */
function nearestLines(bytes: Buffer, wanted: string): string {
  const squeezed = (line: string): string => line.replace(/\s+/g, '');
  const lines = textLines(bytes);
  const wantedLines = wanted.replace(/\r?\n$/, '').split('\n');
  const placeOfLine = new Map<string, number | null>();
  for (const [index, line] of lines.map(squeezed).entries())
    placeOfLine.set(line, placeOfLine.has(line) ? null : index);
  const votes = new Map<number, number>();
  for (const [index, line] of wantedLines.map(squeezed).entries()) {
    const place = line === '' ? null : placeOfLine.get(line);
    if (typeof place !== 'number') continue;
    const start = Math.max(0, place - index);
    votes.set(start, (votes.get(start) ?? 0) + 1);
  }
  const [start] = [...votes].sort((a, b) => b[1] - a[1])[0] ?? [];
  if (start === undefined) return 'Read the file, and copy the text exactly, without the line numbers.';
  const near = lines.slice(start, start + wantedLines.length);
  const lead = squeezed(near.join('')) === squeezed(wanted) ? 'differ only in white space' : 'come nearest';
  return `These lines ${lead}:\n${numbered(near.slice(0, MAX_LINES_QUOTED), start + 1)}`;
}

/** Replaces the one place where `before` stands, and says on which line that is. */
export function replaceOnce(
  path: string,
  bytes: Buffer,
  before: string,
  after: string,
): { bytes: Buffer; line: number } {
  if (before === after)
    throw new ToolFailure('old_string and new_string are the same, so nothing would change.');
  const content = bytes.toString('latin1');
  const isCrlf = content.includes('\r\n') && !/(?<!\r)\n/.test(content);
  const spell = (text: string, crlf: boolean): string =>
    asBytes(crlf ? text.replace(/\r?\n/g, '\r\n') : text);
  // read_file shows no CR, so an agent cannot know to type one.
  const crlf = isCrlf || (!content.includes(asBytes(before)) && content.includes(spell(before, true)));
  const wanted = spell(before, crlf);
  const places = placesOf(content, wanted);
  const [at] = places;
  if (at === undefined) throw new ToolFailure(`old_string is not in ${path}. ${nearestLines(bytes, before)}`);
  if (places.length > 1) {
    const lines = places.slice(0, MAX_PLACES_NAMED).map((place) => lineAt(content, place));
    const more = places.length > MAX_PLACES_NAMED ? ' and more' : '';
    throw new ToolFailure(
      `old_string is in ${path} more than once, at lines ${lines.join(', ')}${more}. Add some of the lines around it, so that it fits one place.`,
    );
  }
  const replaced = content.slice(0, at) + spell(after, crlf) + content.slice(at + wanted.length);
  return { bytes: Buffer.from(replaced, 'latin1'), line: lineAt(content, at) };
}
