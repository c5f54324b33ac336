import { TrvsError } from '../core/errors.js';
import type { TaskEntry } from '../package/format.js';
import { openPackage, type Package } from '../package/read.js';
import type { RunResult } from '../scoring/candidate.js';
import { mapSignals, type Receipt } from '../scoring/receipt.js';
import { mention } from '../scoring/verdict.js';
import type { Signal } from '../task/rubric.js';
import { type Agent, type AgentOptions, findAgent } from './agent/agent.js';
import { rehearse, runAgent } from './agent/runner.js';
import { type EpisodeResult, resultOf } from './result.js';
import { playEpisode, type Venue, type VenueOptions, withVenue } from './venue.js';

export interface LocalOptions extends Omit<AgentOptions, 'sandbox'>, VenueOptions {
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

interface LocalVenue extends Venue {
  agent: Agent;
  attempt(entry: TaskEntry, sample: number): Promise<RunResult>;
}

/** Finds every configuration problem, and only then hands over an agent that is ready to run. */
export function withAgent<T>(
  opened: Package,
  entries: TaskEntry[],
  options: LocalOptions,
  work: (venue: LocalVenue) => Promise<T>,
): Promise<T> {
  const tasks = entries.map((entry) => opened.task(entry));
  const agent = findAgent(options, tasks);
  for (const file of agent.withheld) options.onWithheld?.(file);
  const secrets = [...agent.guarded, ...(options.secrets ?? [])];
  return withVenue(opened, { ...options, secrets }, async (venue) => {
    const sandbox = await venue.kernel.parts.sandbox();
    if (tasks[0]) await rehearse(sandbox, agent, tasks[0]);
    const attempt = (entry: TaskEntry, sample: number): Promise<RunResult> =>
      runAgent(sandbox, agent, { task: opened.task(entry), name: entry.name, sample });
    return work({ ...venue, agent, attempt });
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
  const opened = typeof given === 'string' ? await openPackage(given) : given;
  const entry = chooseTask(opened, options.task);
  return withAgent(opened, [entry], options, async (venue) => {
    const { episode, folder } = await playEpisode(venue, entry.task_id, () => venue.attempt(entry, 0));
    const { receipt, verdicts } = episode;
    const result = resultOf({ task: entry.name, task_id: entry.task_id, sample: 0 }, receipt);
    const reasons = mapSignals((signal) => verdicts[signal].reason);
    return { ...result, folder, reasons, receipt, agent_log: episode.attachments['agent.log'] ?? '' };
  });
}
