// Small pieces that every view uses.
import type { ComponentChildren, JSX } from 'preact';
import { type EpisodeOutcome, OUTCOME_LABELS } from '../outcome.js';
import { leftOut, rewardText } from '../wording.js';
import type { Asked } from './source.js';

type Children = { children: ComponentChildren };

const TIME = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

export function timeText(at: number): string {
  return TIME.format(at);
}

export function countText(count: number, noun?: string): string {
  return `${count.toLocaleString('en')}${noun ? ` ${noun}${count === 1 ? '' : 's'}` : ''}`;
}

export function percentText(share: number): string {
  return `${Number((100 * share).toFixed(1))}%`;
}

export function Card(
  props: Children & { title: string; note?: ComponentChildren; class?: string },
): JSX.Element {
  return (
    <section class={`card ${props.class ?? ''}`} aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.note && <span class="muted">{props.note}</span>}
      </header>
      {props.children}
    </section>
  );
}

export function Badge({ outcome }: { outcome: EpisodeOutcome }): JSX.Element {
  return (
    <span class="badge" data-tone={outcome}>
      {OUTCOME_LABELS[outcome]}
    </span>
  );
}

export function Reward({ value }: { value: number | null }): JSX.Element {
  return <span class={value === null ? 'muted' : 'number'}>{rewardText(value)}</span>;
}

export function Empty({ children }: Children): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Problem({ children }: Children): JSX.Element {
  return (
    <p class="notice" data-tone="wrong" role="alert">
      {children}
    </p>
  );
}

export function LeftOut({ count, noun }: { count: number; noun: string }): JSX.Element | null {
  return count > 0 ? <p class="muted more">{leftOut(count, noun)}</p> : null;
}

/** A link that keeps its place, greyed, when it leads nowhere. */
export function Step(props: Children & { to: string | null | false; shortcut: string }): JSX.Element {
  if (!props.to) return <span class="button disabled">{props.children}</span>;
  return (
    <a class="button" href={props.to} data-key={props.shortcut}>
      {props.children}
    </a>
  );
}

export function Answered<T>({
  asked,
  children,
}: {
  asked: Asked<T>;
  children(answer: T): ComponentChildren;
}): JSX.Element {
  if (asked.problem) return <Problem>{asked.problem}</Problem>;
  return (
    <div class="stack" aria-busy={asked.stale}>
      {asked.answer === undefined ? <Empty>Loading…</Empty> : children(asked.answer)}
    </div>
  );
}
