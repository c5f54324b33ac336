// Episodes as chat JSON Lines, for fine-tuning.
import fs from 'node:fs';
import path from 'node:path';
import { flush, renameDurably, withStagingPath } from '../core/atomic.js';
import { TrvsError } from '../core/errors.js';
import { idPattern } from '../core/ids.js';
import { plural } from '../core/text.js';
import type { StoredEpisode } from '../evidence/read.js';
import { episodeFolders } from '../evidence/verify.js';
import { parseJsonObject, textFile } from '../tree/files.js';
import type { Cause } from './causes.js';
import { type Conversation, conversationOf, type Message } from './conversation.js';
import { readNamedEpisode } from './read-run.js';
import { causeOf } from './result.js';
import { INDEX_FILE } from './run-index.js';

export interface ExportOptions {
  /** The file to write. */
  output: string;
  /** With neither this nor `cause`, the resolved episodes pass. */
  minReward?: number;
  cause?: Cause[];
  /** Names or ids. */
  task?: string[];
  maxPerTask?: number;
  /** Writes a tool call's arguments as an object, as chat templates want them, and not as JSON text. */
  parsedArguments?: boolean;
  /** Adds each episode's id, task and reward, which some services refuse. */
  ids?: boolean;
}

export interface ExportResult {
  file: string;
  written: number;
  filtered_out: number;
  /** Episodes that pass the filter, and hold no reply of a model's. */
  without_conversation: number;
}

function passes({ receipt, notes }: StoredEpisode, { minReward, cause, task }: ExportOptions): boolean {
  const causes = cause ?? (minReward === undefined ? ['resolved'] : undefined);
  return (
    receipt.reward !== null &&
    receipt.reward >= (minReward ?? Number.NEGATIVE_INFINITY) &&
    (!causes || causes.includes(causeOf(receipt))) &&
    (!task || task.includes(notes.task_name) || task.includes(receipt.task_id))
  );
}

function withParsedArguments(message: Message): object {
  const tool_calls = message.tool_calls?.map((call) => {
    const { name, arguments: text } = call.function;
    return { ...call, function: { name, arguments: parseJsonObject(textFile(text)) ?? {} } };
  });
  return { ...message, tool_calls };
}

/** What follows the model's last reply teaches nothing, and some services refuse it. */
function lineOf(
  { receipt, notes }: StoredEpisode,
  { messages, tools }: Conversation,
  options: ExportOptions,
): string {
  const kept = messages.slice(0, messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const ids = options.ids && {
    episode_id: receipt.episode_id,
    task: notes.task_name,
    reward: receipt.reward,
  };
  return `${JSON.stringify({ messages: options.parsedArguments ? kept.map(withParsedArguments) : kept, tools, ...ids })}\n`;
}

function assertNoEvidence(file: string): void {
  if (path.basename(file) !== INDEX_FILE && !idPattern('episode').test(path.basename(path.dirname(file))))
    return;
  throw new TrvsError('USAGE_INVALID', `Writing ${file} could damage evidence. Give --output another file.`);
}

function writeLines(
  descriptor: number,
  folders: string[],
  options: ExportOptions,
): Omit<ExportResult, 'file'> {
  const counts = { written: 0, filtered_out: 0, without_conversation: 0 };
  const taken = new Map<string, Set<string>>();
  for (const folder of folders) {
    const episode = readNamedEpisode(folder);
    const { task_id, episode_id } = episode.receipt;
    const ofTask = taken.get(task_id) ?? new Set();
    const hasRoom = ofTask.size < (options.maxPerTask ?? Number.POSITIVE_INFINITY) && !ofTask.has(episode_id);
    if (!hasRoom || !passes(episode, options)) {
      counts.filtered_out++;
      continue;
    }
    const conversation = conversationOf(episode);
    if (!conversation?.messages.some(({ role }) => role === 'assistant')) {
      counts.without_conversation++;
      continue;
    }
    taken.set(task_id, ofTask.add(episode_id));
    fs.writeFileSync(descriptor, lineOf(episode, conversation, options));
    counts.written++;
  }
  return counts;
}

/** Each path is an episode or an output folder. The file is written whole, or not at all. */
export async function exportChats(paths: string[], options: ExportOptions): Promise<ExportResult> {
  const file = path.resolve(options.output);
  assertNoEvidence(file);
  const folders = paths.flatMap(episodeFolders);
  return withStagingPath(file, async (staged) => {
    const descriptor = fs.openSync(staged, 'wx');
    try {
      const counts = writeLines(descriptor, folders, options);
      if (counts.written === 0) {
        const message = `Nothing was written: the filter left out ${plural(counts.filtered_out, 'episode')}, and ${counts.without_conversation} had no conversation.`;
        throw new TrvsError('EXPORT_EMPTY', message, counts);
      }
      await flush(staged);
      await renameDurably(staged, file);
      return { file, ...counts };
    } finally {
      fs.closeSync(descriptor);
    }
  });
}
