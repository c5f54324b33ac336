import { TrvsError } from '../core/errors.js';
import {
  type KernelAndStore,
  type OutputOptions,
  openPackageForScoring,
  withKernelAndStore,
} from '../kernel/open.js';
import type { TaskEntry } from '../package/format.js';
import type { Package } from '../package/read.js';
import type { RunResult } from '../scoring/candidate.js';
import { mapSignals, type Receipt } from '../scoring/receipt.js';
import { mention } from '../scoring/verdict.js';
import type { Signal } from '../task/rubric.js';
import { type Agent, type AgentOptions, type AgentTask, findAgent } from './agent/agent.js';
import { rehearse, runAgent } from './agent/runner.js';
import { playEpisode } from './play-episode.js';
import { type EpisodeResult, resultOf } from './result.js';

export interface LocalOptions extends Omit<AgentOptions, 'sandbox'>, OutputOptions {
  /** Told of each file that the command names and the agent may not see. */
  onWithheld?(file: string): void;
}

export interface LocalEpisode extends EpisodeResult {
  folder: string;
  reasons: Record<Signal, string>;
  receipt: Receipt;
  /** This run's own. A folder that held the same episode already keeps the earlier log. */
  agent_log: string;
}

interface ReadyAgent extends KernelAndStore {
  agent: Agent;
  attempt(entry: TaskEntry, sample: number): Promise<RunResult>;
}

/** Finds every configuration problem, and only then hands over an agent that is ready to run. */
export function withAgent<T>(
  opened: Package,
  entries: TaskEntry[],
  options: LocalOptions,
  work: (scoring: ReadyAgent) => Promise<T>,
): Promise<T> {
  const taskOf = (entry: TaskEntry): AgentTask => ({
    task: opened.task(entry),
    toolchain: opened.toolchain(entry),
  });
  const tasks = entries.map(taskOf);
  const agent = findAgent(options, tasks);
  for (const file of agent.withheld) options.onWithheld?.(file);
  const outOfSight = [...agent.guarded, ...(options.secrets ?? [])];
  return withKernelAndStore(opened, { ...options, secrets: outOfSight }, async (scoring) => {
    const sandbox = await scoring.kernel.agentSandbox();
    if (tasks[0]) await rehearse(sandbox, agent, tasks[0]);
    const attempt = (entry: TaskEntry, sample: number): Promise<RunResult> =>
      runAgent(sandbox, agent, { ...taskOf(entry), name: entry.name, sample });
    return work({ ...scoring, agent, attempt });
  });
}

function chooseTask(opened: Package, wanted: string | undefined): TaskEntry {
  const { tasks } = opened.bundle;
  const entry = wanted === undefined ? tasks.length === 1 && tasks[0] : opened.entry(wanted);
  if (entry) return entry;
  const choices = `Give --task one of: ${mention(tasks.map(({ name }) => name))}.`;
  throw wanted === undefined
    ? new TrvsError('USAGE_INVALID', `The package has ${tasks.length} tasks. ${choices}`)
    : new TrvsError('KERNEL_TASK_UNKNOWN', `The package has no task "${wanted}". ${choices}`);
}

/** Runs an agent on one task, scores what it leaves, and publishes the evidence. It reuses no earlier result. */
export async function evalOne(
  given: string | Package,
  options: Omit<LocalOptions, 'split'> & { task?: string },
): Promise<LocalEpisode> {
  const opened = await openPackageForScoring(given, options);
  const entry = chooseTask(opened, options.task);
  return withAgent(opened, [entry], options, async (scoring) => {
    const { episode, folder } = await playEpisode(scoring, entry.task_id, () => scoring.attempt(entry, 0));
    const { receipt, verdicts } = episode;
    const result = resultOf({ task: entry.name, task_id: entry.task_id, sample: 0 }, receipt);
    const reasons = mapSignals((signal) => verdicts[signal].reason);
    return { ...result, folder, reasons, receipt, agent_log: episode.attachments['agent.log'] ?? '' };
  });
}
