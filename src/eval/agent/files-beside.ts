// What a script loads from beside itself. Showing the whole folder instead could show a checkout with the fix in it.
import path from 'node:path';
import { isFile } from '../../tree/folder.js';

const SPEAKS_OF_OWN_FOLDER = /dirname|import\.meta|__file__|\$\{?\w*(dir|here|root)\w*\}?"?\/|\$\{0%/i;

/** Files named on a line that works out the script's own folder, as `$(dirname "$0")/prompt.txt` does. */
export function filesBeside(text: string, folder: string): string[] {
  return text
    .split('\n')
    .filter((line) => SPEAKS_OF_OWN_FOLDER.test(line))
    .flatMap((line) => line.match(/(?<=["'`)}]|\$\w{1,40}(?=\/))[\w./-]+/g) ?? [])
    .map((name) => path.join(folder, name))
    .filter(isFile);
}
