import type { ComponentChildren, JSX } from 'preact';
import { OUTCOME_LABELS, OUTCOMES } from '../outcome.js';
import type { Failure, Overview, TaskResult } from '../overview.js';
import type { Params } from '../params.js';
import type { RunState } from '../questions.js';
import { Bar, Histogram, Timeline } from './charts.js';
import { Figures } from './figures.js';
import { Answered, Card, countText, Empty, LeftOut, percentText } from './parts.js';
import { linkTo } from './route.js';
import { useAnswer } from './source.js';

function BarRow(props: {
  to: string | undefined;
  label: ComponentChildren;
  value: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <a class="bar-row" href={props.to} data-row={props.to && ''}>
      <span class="label">{props.label}</span>
      {props.children}
      <span class="number">{props.value}</span>
    </a>
  );
}

function TaskRow({ result, run }: { result: TaskResult; run?: string }): JSX.Element {
  const { task, task_id, outcomes, samples, resolved_rate } = result;
  const segments = OUTCOMES.flatMap((outcome) => {
    const count = outcomes[outcome];
    return count
      ? [
          {
            tone: outcome,
            share: count / Math.max(1, samples),
            title: `${OUTCOME_LABELS[outcome]}: ${count}`,
          },
        ]
      : [];
  });
  const value = (
    <>
      {resolved_rate === null ? 'none' : percentText(resolved_rate)} <small>n={countText(samples)}</small>
    </>
  );
  return (
    <BarRow
      to={linkTo('episodes', { run, task: task_id })}
      label={<span title={task}>{task}</span>}
      value={value}
    >
      <Bar segments={segments} />
    </BarRow>
  );
}

function FailureRow({ failure, most, run }: { failure: Failure; most: number; run?: string }): JSX.Element {
  const { outcome, code, count } = failure;
  const label = (
    <>
      {OUTCOME_LABELS[outcome]}{' '}
      {code !== '' && code !== outcome && <small>{code.replaceAll('_', ' ')}</small>}
    </>
  );
  // A sample with no code left no episode to list.
  const to = code === '' ? undefined : linkTo('episodes', { run, outcome, code });
  return (
    <BarRow to={to} label={label} value={countText(count)}>
      <Bar
        segments={[{ tone: outcome, share: Math.max(0.01, count / most), title: OUTCOME_LABELS[outcome] }]}
      />
    </BarRow>
  );
}

export function Failures({ failures, run }: { failures: Failure[]; run?: string }): JSX.Element {
  const most = Math.max(...failures.map(({ count }) => count));
  return (
    <Card title="Causes of failure" note="samples">
      {failures.length === 0 && <Empty>Every sample is resolved.</Empty>}
      <div class="bars causes">
        {failures.map((failure) => (
          <FailureRow key={failure.outcome + failure.code} failure={failure} most={most} run={run} />
        ))}
      </div>
    </Card>
  );
}

export function Distribution({
  overview,
  run,
  whole,
}: {
  overview: Overview;
  run?: string;
  whole?: number;
}): JSX.Element {
  return (
    <Card title="Reward distribution" note="samples">
      <Histogram bins={overview.distribution} run={run} whole={whole} />
    </Card>
  );
}

function Tasks({ overview, run }: { overview: Overview; run?: string }): JSX.Element {
  const seen = OUTCOMES.filter((outcome) => overview.tasks.some(({ outcomes }) => outcomes[outcome]));
  return (
    <Card title="Resolved rate by task" note="lowest first">
      <div class="bars">
        {overview.tasks.map((result) => (
          <TaskRow key={result.task_id} result={result} run={run} />
        ))}
        <LeftOut count={overview.summary.tasks - overview.tasks.length} noun="task" />
      </div>
      <p class="legend">
        {seen.map((outcome) => (
          <span key={outcome} data-tone={outcome}>
            {OUTCOME_LABELS[outcome]}
          </span>
        ))}
      </p>
    </Card>
  );
}

export function OverviewView({ params: { run }, state }: { params: Params; state: RunState }): JSX.Element {
  return (
    <Answered asked={useAnswer('overview', { run }, state.version)}>
      {(overview) =>
        overview.summary.tasks + state.episodes === 0 ? (
          <Empty>No episodes yet. They appear here as they are published.</Empty>
        ) : (
          <>
            <Figures overview={overview} run={run} />
            <div class="halves">
              <Distribution overview={overview} run={run} />
              <Card title="Reward over time" note="each point is a mean of episodes">
                <Timeline moments={overview.timeline} most={overview.top_reward} />
              </Card>
              <Tasks overview={overview} run={run} />
              <Failures failures={overview.failures} run={run} />
            </div>
          </>
        )
      }
    </Answered>
  );
}
