// Long untrusted text: logs, submitted patches and what tools printed.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

import { FAILURE_LINE } from '../wording.js';

const NOTABLE_LINES = {
  log: FAILURE_LINE,
  diff: /^([-+].*)$/m,
};
const MAX_MARKED_LINES = 2000;

function marked(text: string, pattern: RegExp): ComponentChildren {
  // Splitting on a group puts the notable lines at the odd places.
  const parts = text.split(pattern);
  if (parts.length > 2 * MAX_MARKED_LINES) return text;
  return parts.map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <span key={index} class={part.startsWith('+') ? 'good' : 'bad'}>
        {part}
      </span>
    ),
  );
}

export function Text({ text, kind }: { text: string; kind?: keyof typeof NOTABLE_LINES }): JSX.Element {
  const box = useRef<HTMLPreElement>(null);
  useEffect(() => {
    if (kind !== 'log' || !box.current) return;
    // A log opens at its first failure, or else at its end.
    const failure = box.current.querySelector<HTMLElement>('.bad');
    box.current.scrollTo({ top: failure ? failure.offsetTop - 60 : box.current.scrollHeight });
  }, [text, kind]);
  return (
    <pre ref={box} class="text">
      {kind ? marked(text, NOTABLE_LINES[kind]) : text}
    </pre>
  );
}

export function Folded(props: {
  title: ComponentChildren;
  open: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <details class="pane" open={props.open}>
      <summary>{props.title}</summary>
      {props.children}
    </details>
  );
}
