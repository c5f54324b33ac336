import path from 'node:path';
import * as z from 'zod';
import { checksumOf, hasOwnId } from '../core/documents.js';
import { causeOf } from '../eval/result.js';
import { NOTES_FILE, type Notes, notesSchema, RECEIPT_FILE, TASK_FILE } from '../evidence/episode.js';
import { readMember } from '../evidence/read.js';
import { type Receipt, receiptSchema } from '../scoring/receipt.js';
import { fullReward, type Rubric, rubricId, rubricSchema, SIGNALS, tally } from '../scoring/rubric.js';
import { mention } from '../scoring/verdict.js';
import { missedTests } from './explain/explanation.js';
import { OUTCOME_LABELS } from './outcome.js';
import type { Row } from './table.js';

const MAX_REASON_CHARACTERS = 160;
const MAX_KEYWORD_CHARACTERS = 2000;

const rubricOfTask = z.object({ rubric: rubricSchema });

export function damagedRow(id: string, problem: string): Row {
  return {
    id,
    task: '',
    task_id: '',
    outcome: 'damaged',
    reward: null,
    full_reward: 0,
    code: 'damaged',
    reason: problem.slice(0, MAX_REASON_CHARACTERS),
    at: 0,
    samples: 1,
    keywords: `damaged ${problem.slice(0, MAX_KEYWORD_CHARACTERS).toLowerCase()}`,
  };
}

function readChecked<T>(folder: string, name: string, schema: z.ZodType<T>, holds: (value: T) => boolean): T {
  const text = readMember(folder, name).toString();
  try {
    const value = schema.parse(JSON.parse(text));
    if (holds(value)) return value;
  } catch {
    // The episode's own page says more.
  }
  throw new Error(`${name} is not as trvs wrote it.`);
}

/** The first signal that did not pass, or else the tests. */
function whyOf(receipt: Receipt, notes: Notes): { code: string; reason: string } {
  const signal = SIGNALS.find((one) => ['fail', 'error'].includes(receipt.verification[one])) ?? 'tests';
  const { code } = receipt.evidence[signal];
  if (code !== 'tests_missed') return { code, reason: notes.reasons[signal] };
  const { missed, missed_count } = missedTests(receipt);
  return { code, reason: `Did not pass${missed_count > 1 ? ` (${missed_count})` : ''}: ${mention(missed)}` };
}

function keywordsOf({ evidence, verification }: Receipt, notes: Notes): string[] {
  const failing = SIGNALS.filter((signal) => verification[signal] === 'fail');
  return [
    notes.reasons.patch,
    ...failing.map((signal) => `${signal} ${evidence[signal].code} ${notes.reasons[signal]}`),
    ...[evidence.patch.changed, evidence.patch.dropped, evidence.tests.missed]
      .flat()
      .filter((name) => typeof name === 'string'),
  ];
}

/**
 * Makes an episode's row from its receipt and notes alone, so the cost does not grow with the repository.
 * It checks their id, checksum and sum. The other files are checked when the episode is opened.
 */
export class RowReader {
  private readonly rubrics = new Map<string, Rubric>();
  private readonly texts = new Map<string, string>();

  /** Throws when the episode is damaged. */
  read(folder: string): Row {
    const id = path.basename(folder);
    const receipt = readChecked(folder, RECEIPT_FILE, receiptSchema, (one) => hasOwnId('episode', one));
    if (receipt.episode_id !== id)
      throw new Error(`${RECEIPT_FILE} is not the episode that the folder is named for.`);
    const notes = readChecked(
      folder,
      NOTES_FILE,
      notesSchema,
      (one) => one.episode_id === id && one.checksum === checksumOf(one),
    );
    const rubric = this.rubricOf(folder, receipt.reward_id);
    if (receipt.reward !== (receipt.status === 'ok' ? tally(rubric, receipt.verification).reward : null))
      throw new Error('The reward is not what the signals add up to.');

    const outcome = causeOf(receipt);
    const { code, reason } = whyOf(receipt, notes);
    const keywords = [notes.task_name, OUTCOME_LABELS[outcome], reason, ...keywordsOf(receipt, notes)].join(
      '\n',
    );
    return {
      id: receipt.episode_id,
      task: this.shared(notes.task_name, MAX_REASON_CHARACTERS),
      task_id: this.shared(receipt.task_id, MAX_REASON_CHARACTERS),
      outcome,
      reward: receipt.reward,
      full_reward: fullReward(rubric),
      code: this.shared(code, MAX_REASON_CHARACTERS),
      reason: this.shared(reason, MAX_REASON_CHARACTERS),
      at: Date.parse(notes.scored_at),
      samples: 1,
      keywords: this.shared(keywords.toLowerCase(), MAX_KEYWORD_CHARACTERS),
    };
  }

  private rubricOf(folder: string, id: string): Rubric {
    const rubric =
      this.rubrics.get(id) ??
      readChecked(folder, TASK_FILE, rubricOfTask, (task) => rubricId(task.rubric) === id).rubric;
    this.rubrics.set(id, rubric);
    return rubric;
  }

  /** Most rows repeat another's texts, so each is held once. A slice is copied, or it would keep the whole alive. */
  private shared(whole: string, limit: number): string {
    const text = whole.length > limit ? Buffer.from(`${whole.slice(0, limit)}…`).toString() : whole;
    const known = this.texts.get(text);
    if (known === undefined) this.texts.set(text, text);
    return known ?? text;
  }
}
