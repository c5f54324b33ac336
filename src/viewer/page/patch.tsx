import type { ComponentChildren, JSX } from 'preact';
import type { DiffLine, FileChange, PatchAccount } from '../explain/changes.js';
import { DROPPED } from '../wording.js';
import { Card, countText, LeftOut } from './parts.js';
import { Folded, Text } from './text.js';

const TOKENS = /\w+|./gsu;
const LINE_CLASSES = { '+': 'added', '-': 'removed', '@': 'hunk', '\\': 'hunk', ' ': '' };

/** Pairs the lines of each run of removals with those of an equally long run of additions after it. */
function counterparts(lines: DiffLine[]): Map<number, number> {
  const pairs = new Map<number, number>();
  for (const run of lines
    .map(({ mark }) => mark)
    .join('')
    .matchAll(/(-+)(\+*)/g)) {
    const length = run[1]?.length ?? 0;
    if (length !== run[2]?.length) continue;
    for (let at = run.index; at < run.index + length; at++) pairs.set(at, at + length).set(at + length, at);
  }
  return pairs;
}

function withChangeMarked(text: string, other: string): ComponentChildren {
  const [own, others] = [text.match(TOKENS) ?? [], other.match(TOKENS) ?? []];
  const shorter = Math.min(own.length, others.length);
  let [head, tail] = [0, 0];
  while (head < shorter && own[head] === others[head]) head++;
  while (head + tail < shorter && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const [before, after] = [own.slice(0, head).join(''), own.slice(own.length - tail).join('')];
  if ((before + after).trim().length < 3) return text;
  return [before, <mark key="change">{own.slice(head, own.length - tail).join('')}</mark>, after];
}

function Diff({ lines }: { lines: DiffLine[] }): JSX.Element {
  const pairs = counterparts(lines);
  return (
    <div class="code">
      {lines.map(({ mark, old_line, new_line, text }, index) => {
        const other = lines[pairs.get(index) ?? -1];
        return (
          <div key={index} class={`line ${LINE_CLASSES[mark]}`}>
            <i>{old_line}</i>
            <i>{new_line}</i>
            <b>{mark === '@' ? '' : mark}</b>
            <span>{other ? withChangeMarked(text, other.text) : text}</span>
          </div>
        );
      })}
    </div>
  );
}

function Repairs({ repairs }: { repairs: string[] }): JSX.Element {
  return (
    <>
      {repairs.map((repair) => (
        <p key={repair} class="repair">
          <span class="badge" data-tone="note">
            repaired
          </span>{' '}
          {repair}
        </p>
      ))}
    </>
  );
}

function File({ file }: { file: FileChange }): JSX.Element {
  return (
    <details class={file.dropped ? 'pane dropped' : 'pane'} open>
      <summary>
        <code>{file.path}</code>
        {file.traits.length > 0 && <span class="muted">{file.traits.join(', ')}</span>}
        {file.dropped && (
          <span class="badge" data-tone="note">
            {DROPPED}
          </span>
        )}
        <span class="counts">
          <ins>+{file.added}</ins> <del>−{file.removed}</del>
        </span>
      </summary>
      <Repairs repairs={file.repairs} />
      <Diff lines={file.lines} />
      <LeftOut count={file.lines_left_out} noun="line" />
    </details>
  );
}

export function Patch({ patch }: { patch: PatchAccount }): JSX.Element {
  const files = countText(patch.files.length + patch.files_left_out, 'file');
  return (
    <Card title="Patch" note={patch.applied ? `${files}, as applied` : 'does not apply'}>
      <Repairs repairs={patch.repairs} />
      {patch.files.map((file) => (
        <File key={file.path} file={file} />
      ))}
      <LeftOut count={patch.files_left_out} noun="file" />
      <Folded title="As submitted" open={!patch.applied}>
        <Text text={patch.submitted} kind="diff" />
      </Folded>
    </Card>
  );
}
