import { codeOf, messageOf, TrvsError } from '../core/errors.js';
import { readEpisode, type StoredEpisode } from '../evidence/read.js';
import { episodeFolders } from '../evidence/verify.js';
import { fullReward } from '../task/rubric.js';
import type { Task } from '../task/task.js';
import { resultOf } from './result.js';
import { type Run, readRunIndex } from './run-index.js';
import type { RunTask } from './summary.js';

export function runTaskOf(name: string, task: Task, former_ids: string[] = []): RunTask {
  const full_reward = fullReward(task.document.rubric);
  return { name, task_id: task.id, ...(former_ids.length > 0 && { former_ids }), full_reward };
}

/** Reads an episode, and names its folder when it is damaged. */
export function readNamedEpisode(folder: string): StoredEpisode {
  try {
    return readEpisode(folder);
  } catch (error) {
    if (codeOf(error) !== 'EPISODE_DAMAGED') throw error;
    throw new TrvsError('EPISODE_DAMAGED', `${folder}: ${messageOf(error)}`, { folder });
  }
}

/** The run in an output folder. Where there is no index, each episode is one sample of its task. */
export function readRun(folder: string): Run {
  const indexed = readRunIndex(folder);
  if (indexed) return indexed;
  const tasks = new Map<string, RunTask>();
  const samples = new Map<string, number>();
  const episodes = episodeFolders(folder).map((member) => {
    const { receipt, notes, task } = readNamedEpisode(member);
    const sample = samples.get(task.id) ?? 0;
    samples.set(task.id, sample + 1);
    tasks.set(task.id, runTaskOf(notes.task_name, task));
    return resultOf({ task: notes.task_name, task_id: task.id, sample }, receipt, notes.usage);
  });
  return { header: null, complete: true, tasks: [...tasks.values()], episodes };
}
