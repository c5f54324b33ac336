import { keepEnds } from '../../core/text.js';

const MAX_LINE_CHARACTERS = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with the escape character
const COLOUR_CODE = /\x1b\[[\d;]{0,40}m/g;

export function clipLine(text: string): string {
  return text.length > MAX_LINE_CHARACTERS ? `${text.slice(0, MAX_LINE_CHARACTERS).toWellFormed()}…` : text;
}

/** What a program printed, without its colours. Other escapes stay, since removing them could hide text. */
export function clipOutput(text: string, limit: number): string {
  return keepEnds(text, limit).replace(COLOUR_CODE, '');
}
