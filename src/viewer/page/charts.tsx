// Plain SVG. Across, everything is placed in percent, so a chart fits any width and its text keeps its size.
import type { JSX } from 'preact';
import type { Bin, Moment } from '../overview.js';
import { rewardText } from '../wording.js';
import { countText, Empty, timeText } from './parts.js';
import { linkTo } from './route.js';

const TOP = 22;
const FLOOR = 170;
const HEIGHT = 196;

export function across(share: number): string {
  return `${(100 * share).toFixed(3)}%`;
}

function Column(props: { bin: Bin; index: number; of: number; tallest: number; run?: string }): JSX.Element {
  const { bin, index, of } = props;
  const height = bin.count && Math.max(2, ((FLOOR - TOP) * bin.count) / props.tallest);
  const [middle, width] = [(index + 0.5) / of, Math.min(0.72 / of, 0.16)];
  const isNull = bin.filter === 'none';
  const name = `${isNull ? 'No reward' : `Reward ${bin.filter}`}: ${countText(bin.count, 'sample')}`;
  return (
    <a href={linkTo('episodes', { run: props.run, reward: bin.filter })} aria-label={name}>
      <title>{name}</title>
      <rect class="hit" x={across(index / of)} width={across(1 / of)} y={0} height={HEIGHT} rx={6} />
      {isNull && <line class="guide" x1={across(index / of)} x2={across(index / of)} y1={4} y2={HEIGHT} />}
      <rect
        class={isNull ? 'hollow' : 'solid'}
        x={across(middle - width / 2)}
        width={across(width)}
        y={FLOOR - height}
        height={height}
        rx={2}
      />
      <text class="value" x={across(middle)} y={FLOOR - height - 6}>
        {bin.count.toLocaleString('en', { notation: 'compact' })}
      </text>
      <text x={across(middle)} y={FLOOR + 17}>
        {bin.label}
      </text>
    </a>
  );
}

/** With `whole`, the full height stands for that many samples, so that two charts can be compared. */
export function Histogram({
  bins,
  run,
  whole = 1,
}: {
  bins: Bin[];
  run?: string;
  whole?: number;
}): JSX.Element {
  const tallest = Math.max(whole, ...bins.map(({ count }) => count));
  return (
    <svg class="chart" height={HEIGHT} aria-label="Samples by reward">
      {bins.map((bin, index) => (
        <Column key={bin.filter} bin={bin} index={index} of={bins.length} tallest={tallest} run={run} />
      ))}
      <line class="axis" x1={0} x2="100%" y1={FLOOR} y2={FLOOR} />
    </svg>
  );
}

export function Timeline({ moments, most }: { moments: Moment[]; most: number }): JSX.Element {
  const [first, last] = [moments[0], moments.at(-1)];
  if (!first || !last || first.at === last.at) return <Empty>This needs more episodes with a reward.</Empty>;
  const x = ({ at }: Moment): number => (at - first.at) / (last.at - first.at);
  const y = (reward: number): number => FLOOR - ((FLOOR - 10) * reward) / most;
  const points = moments.map((moment) => `${x(moment)},${y(moment.reward)}`).join(' ');
  return (
    <svg class="chart timeline" height={HEIGHT} role="img" aria-label="Mean reward over time">
      {[0, most / 2, most].map((level) => (
        <g key={level}>
          <line class={level === 0 ? 'axis' : 'guide'} x1={0} x2="100%" y1={y(level)} y2={y(level)} />
          <text class="end" x={-10} y={y(level) + 4}>
            {rewardText(level)}
          </text>
        </g>
      ))}
      <svg viewBox={`0 0 1 ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
        <polygon class="area" points={`0,${FLOOR} ${points} 1,${FLOOR}`} />
        <polyline class="trend" points={points} />
      </svg>
      {moments.map((moment, index) => (
        <circle key={index} class="solid" cx={across(x(moment))} cy={y(moment.reward)} r={3}>
          <title>{`${timeText(moment.at)}: ${rewardText(moment.reward)}, the mean of ${countText(moment.episodes, 'episode')}`}</title>
        </circle>
      ))}
      <text class="start" x={0} y={FLOOR + 17}>
        {timeText(first.at)}
      </text>
      <text class="end" x="100%" y={FLOOR + 17}>
        {timeText(last.at)}
      </text>
    </svg>
  );
}

export interface Segment {
  tone: string;
  share: number;
  title: string;
}

export function Bar({ segments }: { segments: Segment[] }): JSX.Element {
  let start = 0;
  return (
    <svg class="bar" height={14} role="img" aria-label={segments.map(({ title }) => title).join(', ')}>
      {segments.map(({ tone, share, title }) => {
        start += share;
        return (
          <rect
            key={tone}
            data-tone={tone}
            x={across(start - share)}
            width={across(share)}
            height={14}
            rx={3}
          >
            <title>{title}</title>
          </rect>
        );
      })}
    </svg>
  );
}

/** Two values on one scale: a ring for the first run, a dot for the second. */
export function Dumbbell({ from, to, tone }: { from: number; to: number; tone: string }): JSX.Element {
  return (
    <svg class="chart dumbbell" height={16} data-tone={tone} aria-hidden="true">
      <line class="axis" x1={0} x2="100%" y1={8} y2={8} />
      <line class="span" x1={across(from)} x2={across(to)} y1={8} y2={8} />
      <circle class="ring" cx={across(from)} cy={8} r={6} />
      <circle class="dot" cx={across(to)} cy={8} r={4} />
    </svg>
  );
}
