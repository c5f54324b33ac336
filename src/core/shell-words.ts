const SHELL_TOKEN = /#.*|[;&|()`\n]|(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()`"'\\])+/g;
const PLAIN_TOKEN = /(?:"[^"]*"|'[^']*'|\S)+/g;

export interface ShellWord {
  /** Without its quotes. */
  text: string;
  start: number;
  end: number;
}

/** The simple commands of a shell text. Nothing is expanded. */
export function shellCommands(text: string): ShellWord[][] {
  const commands: ShellWord[][] = [[]];
  for (const { 0: token, index: start } of text.matchAll(SHELL_TOKEN)) {
    if (/^[#;&|()`\n]/.test(token)) commands.push([]);
    else {
      const plain = token.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3');
      commands.at(-1)?.push({ text: plain, start, end: start + token.length });
    }
  }
  return commands.filter((words) => words.length > 0);
}

/** The words of a command line that no shell reads. Only quotes are special, so a URL or a Windows path stays whole. */
export function splitWords(line: string): string[] {
  return (line.match(PLAIN_TOKEN) ?? []).map((word) => word.replace(/(["'])(.*?)\1/g, '$2'));
}

export function shellLines(text: string): string[][] {
  return shellCommands(text).map((words) => words.map((word) => word.text));
}

/** A shell text with some of its words, which must come in order, spelled anew. */
export function withWords(text: string, words: ShellWord[]): string {
  return words.reduceRight(
    (rest, { start, end, text: word }) => rest.slice(0, start) + word + rest.slice(end),
    text,
  );
}

/** From those words that have the form NAME=VALUE. */
export function variablesIn(words: string[]): Record<string, string> {
  const pairs = words.map((word) => /^([A-Za-z_]\w*)=([^\0]*)$/.exec(word.toWellFormed())?.slice(1));
  return Object.fromEntries(pairs.filter((pair) => pair !== undefined));
}
