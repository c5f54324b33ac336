import { TrvsError } from '../core/errors.js';
import { type OutputOptions, openPackageForScoring, withKernelAndStore } from '../kernel/open.js';
import type { TaskEntry } from '../package/format.js';
import type { Package } from '../package/read.js';
import type { RunResult } from '../scoring/candidate.js';
import { mapSignals, type Receipt } from '../scoring/receipt.js';
import { mention } from '../scoring/verdict.js';
import type { Signal } from '../task/rubric.js';
import { type AgentOptions, type AgentTask, findAgent } from './agent/agent.js';
import { rehearse, runAgent } from './agent/runner.js';
import type { ModelOptions } from './model/settings.js';
import { playEpisode } from './play-episode.js';
import type { Player } from './player.js';
import { type EpisodeResult, resultOfNew } from './result.js';

export interface LocalOptions
  extends Omit<AgentOptions, 'sandbox'>,
    ModelOptions,
    Omit<OutputOptions, 'interactive'> {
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

const OPTIONS_OF_A_COMMAND = ['agentNetwork', 'agentEndpoint', 'agentEnv', 'agentMount'] as const;
const OPTIONS_OF_A_MODEL = [
  ...['baseUrl', 'sourceBudget', 'temperature', 'topP', 'seed', 'maxTokens', 'extraBody'],
  ...['maxSteps', 'tokenBudget', 'retryFor'],
] as (keyof ModelOptions)[];

/** An option of the other kind of agent would do nothing, and the user would not know. */
function assertOneAgent(options: LocalOptions): void {
  const hasModel = options.model !== undefined;
  if (hasModel && options.agent?.length)
    throw new TrvsError('USAGE_INVALID', "Give --model or an agent's command, and not both.");
  const stray =
    (hasModel ? OPTIONS_OF_A_COMMAND : OPTIONS_OF_A_MODEL).find((name) => options[name] !== undefined) ??
    (!hasModel && options.tools === false && 'noTools');
  if (!stray) return;
  const flag = stray.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  throw new TrvsError('USAGE_INVALID', `--${flag} goes with ${hasModel ? "an agent's command" : '--model'}.`);
}

/** Finds every configuration problem, and only then hands over an agent that is ready to run. */
export async function withAgent<T>(
  opened: Package,
  entries: TaskEntry[],
  options: LocalOptions,
  work: (player: Player) => Promise<T>,
): Promise<T> {
  assertOneAgent(options);
  if (options.model === undefined) return withCommand(opened, entries, options, work);
  const { withModel } = await import('./model/model-player.js');
  return withModel(opened, options, work);
}

function withCommand<T>(
  opened: Package,
  entries: TaskEntry[],
  options: LocalOptions,
  work: (player: Player) => Promise<T>,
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
    return work({ ...scoring, identity: agent.digest, attempt });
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
    const { episode, folder } = await playEpisode(scoring, entry.task_id, (session) =>
      scoring.attempt(entry, 0, session),
    );
    const { receipt, verdicts } = episode;
    const result = resultOfNew({ task: entry.name, task_id: entry.task_id, sample: 0 }, episode);
    const reasons = mapSignals((signal) => verdicts[signal].reason);
    return { ...result, folder, reasons, receipt, agent_log: episode.attachments['agent.log'] ?? '' };
  });
}
