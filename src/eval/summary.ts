import type { AgentFacts, Usage } from '../scoring/candidate.js';
import { CAUSES, type Cause } from './causes.js';
import type { EpisodeResult } from './result.js';
import { boundedMean, type Estimate, mean, passAtK } from './statistics.js';
import { addUsage } from './usage.js';

const EVERY_K_UP_TO = 10;
const ROUND_KS = [1, 2, 4, 5, 8, 10, 16, 20, 32, 50, 64, 100, 128, 256, 512, 1000];

/** A task that a run is measured on, whether or not it got an episode. */
export interface RunTask {
  name: string;
  task_id: string;
  /** Its ids in the older packages that its own was made from. */
  former_ids?: string[];
  full_reward: number;
}

export interface TaskTally extends RunTask {
  samples: number;
  /** Samples that got a number. */
  scored: number;
  resolved: number;
  rewardSum: number;
}

export interface Summary {
  tasks: number;
  episodes: number;
  resolved: number;
  /** Episodes with no number. They enter no average. */
  null_rewards: number;
  /** Tasks that have only such episodes, and so are left out of every figure. */
  unscored_tasks: number;
  /** Episodes whose agent was stopped, or did not exit with 0. */
  agent_failures: number;
  /** Episodes by how their agent ended. */
  endings: Partial<Record<AgentFacts['termination'], number>>;
  /** What all agents spent; null when none ran. */
  usage: Usage | null;
  mean_reward: number | null;
  mean_reward_interval: [number, number] | null;
  resolved_rate: number | null;
  resolved_rate_interval: [number, number] | null;
  pass_at_k: Record<string, number>;
  /** Episodes by cause; `no_prediction` counts tasks. */
  causes: Record<Cause | 'no_prediction', number>;
}

/** A task's mean reward: 0 when nothing was submitted, and null when nothing could be scored. */
export function taskReward({ samples, scored, rewardSum }: TaskTally): number | null {
  if (samples === 0) return 0;
  return scored === 0 ? null : rewardSum / scored;
}

export function taskResolvedRate(task: TaskTally): number | null {
  return taskReward({ ...task, rewardSum: task.resolved });
}

export function largestReward(tasks: RunTask[]): number {
  return tasks.reduce((most, task) => Math.max(most, task.full_reward), 0);
}

export function intervalOf(estimate: Estimate | null): [number, number] | null {
  return estimate && [estimate.low, estimate.high];
}

function passRates(tasks: TaskTally[]): Record<string, number> {
  const counts = tasks.map(({ samples }) => samples).filter(Boolean);
  const most = counts.reduce((least, count) => Math.min(least, count), counts[0] ?? 1);
  const ks = most <= EVERY_K_UP_TO ? Array.from({ length: most }, (_, k) => k + 1) : [...ROUND_KS, most];
  const rates = ks.flatMap((k) => {
    const enough = tasks.filter(({ samples, scored }) => samples === 0 || scored >= k);
    if (k > most || (k > 1 && !enough.some(({ samples }) => samples > 0))) return [];
    const chances = enough.map(({ samples, scored, resolved }) => samples && passAtK(scored, resolved, k));
    return chances.length > 0 ? [[k, mean(chances)]] : [];
  });
  return Object.fromEntries(rates);
}

/** Adds up a run as it goes, in memory that grows with its tasks and not with its episodes. */
export class Tally {
  readonly tasks = new Map<string, TaskTally>();
  private readonly causes = Object.fromEntries(CAUSES.map((cause) => [cause, 0])) as Record<Cause, number>;
  private readonly endings: Summary['endings'] = {};
  private usage: Usage | null = null;
  private agentFailures = 0;

  constructor(tasks: RunTask[]) {
    for (const task of tasks)
      this.tasks.set(task.task_id, { ...task, samples: 0, scored: 0, resolved: 0, rewardSum: 0 });
  }

  add({ task_id, reward, cause, agent, usage }: EpisodeResult): void {
    const task = this.tasks.get(task_id);
    if (!task) return;
    task.samples++;
    this.causes[cause]++;
    if (agent) this.endings[agent.termination] = (this.endings[agent.termination] ?? 0) + 1;
    if (usage) this.usage = addUsage(this.usage, usage);
    if (reward === null) return;
    task.scored++;
    task.rewardSum += reward;
    if (cause === 'resolved') task.resolved++;
    if (agent && ['exited', 'timed_out', 'over_limit'].includes(agent.termination) && agent.exit_code !== 0)
      this.agentFailures++;
  }

  summary(): Summary {
    const all = [...this.tasks.values()];
    const total = (count: (task: TaskTally) => number): number =>
      all.reduce((sum, task) => sum + count(task), 0);
    const measured = all.filter((task) => taskReward(task) !== null);
    const reward = boundedMean(measured.map(taskReward) as number[], largestReward(measured));
    const rate = boundedMean(measured.map(taskResolvedRate) as number[]);
    return {
      tasks: all.length,
      episodes: total(({ samples }) => samples),
      resolved: this.causes.resolved,
      null_rewards: total(({ samples, scored }) => samples - scored),
      unscored_tasks: all.length - measured.length,
      agent_failures: this.agentFailures,
      endings: { ...this.endings },
      usage: this.usage,
      mean_reward: reward?.value ?? null,
      mean_reward_interval: intervalOf(reward),
      resolved_rate: rate?.value ?? null,
      resolved_rate_interval: intervalOf(rate),
      pass_at_k: passRates(measured),
      causes: { ...this.causes, no_prediction: total(({ samples }) => Number(samples === 0)) },
    };
  }
}

export interface RunResults {
  tasks: RunTask[];
  episodes: Iterable<EpisodeResult>;
}

export function tallyOf({ tasks, episodes }: RunResults): Tally {
  const tally = new Tally(tasks);
  for (const episode of episodes) tally.add(episode);
  return tally;
}

export function summarize(run: RunResults): Summary {
  return tallyOf(run).summary();
}
