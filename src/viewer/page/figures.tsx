import type { ComponentChildren, JSX } from 'preact';
import { usageText } from '../../eval/usage.js';
import type { Overview } from '../overview.js';
import { countText, percentText } from './parts.js';
import { linkTo } from './route.js';

export function Figure(props: {
  label: string;
  value: ComponentChildren;
  tone?: string;
  children?: ComponentChildren;
}): JSX.Element {
  return (
    <div class="card figure">
      <h2>{props.label}</h2>
      <strong data-tone={props.tone}>{props.value}</strong>
      <span class="muted">{props.children}</span>
    </div>
  );
}

export function Estimate(props: {
  label: string;
  value: number | null;
  interval: [number, number] | null;
  format(value: number): string;
}): JSX.Element {
  const { label, value, interval, format } = props;
  return (
    <Figure label={label} value={value === null ? 'none' : format(value)}>
      {interval ? `95% interval ${format(interval[0])} to ${format(interval[1])}` : 'nothing to average'}
    </Figure>
  );
}

export function meanText(value: number): string {
  return value.toFixed(3);
}

export function Figures({ overview, run }: { overview: Overview; run?: string }): JSX.Element {
  const { summary, damaged, outside, complete, distribution } = overview;
  const [k, passRate = 0] = Object.entries(summary.pass_at_k).at(-1) ?? [];
  const nulls = distribution.find(({ filter }) => filter === 'none')?.count ?? 0;
  return (
    <>
      <div class="figures">
        <Estimate
          label="Resolved"
          value={summary.resolved_rate}
          interval={summary.resolved_rate_interval}
          format={percentText}
        />
        <Estimate
          label="Mean reward"
          value={summary.mean_reward}
          interval={summary.mean_reward_interval}
          format={meanText}
        />
        <Figure label={complete ? 'Samples' : 'Samples so far'} value={countText(overview.samples)}>
          {countText(summary.tasks, 'task')}
          {Number(k) > 1 && `, pass@${k} ${percentText(passRate)}`}
        </Figure>
        <Figure label="Without a reward" value={countText(nulls)}>
          {nulls > 0 ? (
            <a href={linkTo('episodes', { run, reward: 'none' })}>in no average</a>
          ) : (
            'all have a number'
          )}
        </Figure>
      </div>
      {summary.usage && <p class="muted">The agents spent {usageText(summary.usage)}.</p>}
      {damaged > 0 && (
        <p class="notice" data-tone="damaged">
          <a href={linkTo('episodes', { run, outcome: 'damaged' })}>
            {countText(damaged, 'damaged episode')}
          </a>
          , counted as having no reward.
        </p>
      )}
      {outside > 0 && (
        <p class="notice" data-tone="tool">
          These figures are of the folder's latest run. They leave out{' '}
          <a href={linkTo('episodes', { run, outside: 'too' })}>{countText(outside, 'other episode')}</a>.
        </p>
      )}
    </>
  );
}
