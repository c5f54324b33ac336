// Lines that say who took part in a commit or where it was reviewed. `Note: …` and `Example: …` stay.
const TRAILER =
  /^(?:(?:\w+-)+(?:by|id|on|to|url|session)|cc|refs?|link|git-svn-id): .*$|^\(cherry picked from commit \w+\)$/i;
const ISSUE_TRAILER =
  /^(?:fix(?:es)?|closes?|resolves?):? (?:[\w./-]*#\d+|https?:\S+|[0-9a-f]{7,40}\b.*)\.?$/i;
const MERGE_SUBJECT = /^Merge (?:pull request|branch|remote-tracking branch) .*\n\s*(?=\S)/;

/** A commit's message as a task's objective: without its trailers, or the line that a merge adds. */
export function objectiveOf(message: string): string {
  const [subject = '', ...body] = message.trim().replace(MERGE_SUBJECT, '').split(/\r?\n/);
  const kept = body.filter((line) => !TRAILER.test(line.trimEnd()) && !ISSUE_TRAILER.test(line.trimEnd()));
  return [subject, ...kept]
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .replace(/\n-{3,}\n*$/, '')
    .trim();
}
