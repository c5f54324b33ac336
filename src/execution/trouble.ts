// What may be seen beside a run that could have made it fail. None of it changes an outcome: it calls for a rerun.
import fs from 'node:fs';
import { KiB } from '../core/sizes.js';

export const TROUBLES = {
  paused: 'the server was paused',
  stalled: 'the server was held up',
  starved: 'the tests were kept from the processors',
  stopped: 'a process was stopped',
  killed: 'a process was killed',
  out_of_memory: 'the host ran out of memory',
  refused: 'the host ran out of processes or descriptors',
  complained: 'the tests said that the system refused them',
  signalled: 'the server was told to stop',
  cache_damaged: 'the cache was damaged',
} as const;

export type Trouble = keyof typeof TROUBLES;

/** SIGHUP, SIGKILL and SIGTERM, as a shell reports them. */
const KILLED_STATUSES = [129, 137, 143];
/** The end of a process deep in a run shows only in what its parent says, in the words of the C library. */
const KILLED_WORDS = /\b(?:Killed|Terminated|SIGKILL|SIGTERM|signal:? (?:9|killed))\b/;
const REFUSED_WORDS =
  /resource temporarily unavailable|cannot (?:allocate memory|fork)|too many open files in system|can't start new thread|input\/output error|\b(?:EAGAIN|ENOMEM|ENFILE)\b/i;
const END_BYTES = 32 * KiB;

/** What a command's status, and the two ends of its output, suggest. */
export function troublesShownBy(exitCode: number | null, outputs: (Buffer | null)[]): Trouble[] {
  const ends = outputs.flatMap((bytes) =>
    bytes ? [bytes.subarray(0, END_BYTES), bytes.subarray(END_BYTES).subarray(-END_BYTES)] : [],
  );
  const text = Buffer.concat(ends).toString('latin1');
  const wasKilled = KILLED_STATUSES.includes(exitCode ?? 0);
  return [
    ...(wasKilled ? (['killed'] as const) : []),
    ...(KILLED_WORDS.test(text) || REFUSED_WORDS.test(text) ? (['complained'] as const) : []),
  ];
}

/** The milliseconds for which a thread has run, and for which it has waited for a processor. */
export function parseSchedulerTimes(text: string): { ran: number; waited: number } {
  const [ran = 0, waited = 0] = text.split(' ').map((nanoseconds) => Number(nanoseconds) / 1e6);
  return { ran, waited };
}

const TICK_MS = 100;
const LATE_MS = 500;

/** Not a number where the system does not say. */
function ownBusyTime(): number {
  try {
    const { ran, waited } = parseSchedulerTimes(fs.readFileSync('/proc/thread-self/schedstat', 'latin1'));
    return ran + waited;
  } catch {
    return Number.NaN;
  }
}

/** A command's time. It stands still while this process is paused, and notices when its own ticks come late. */
export class RunClock {
  private readonly startedAt = performance.now();
  private last = { at: this.startedAt, busy: ownBusyTime() };
  private pausedMs = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly limitMs: number,
    private readonly onLimit: () => void,
    private readonly onTrouble: (trouble: Trouble) => void,
  ) {
    this.wind();
  }

  get milliseconds(): number {
    return this.last.at - this.startedAt - this.pausedMs;
  }

  stop(): void {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = undefined;
    this.read();
  }

  private wind(): void {
    this.timer = setTimeout(() => this.tick(), Math.min(TICK_MS, this.limitMs - this.milliseconds));
  }

  private tick(): void {
    this.read();
    if (this.milliseconds < this.limitMs) this.wind();
    // An exit that is already waiting is read before the next turn ends.
    else setImmediate(() => this.timer && this.onLimit());
  }

  private read(): void {
    const at = performance.now();
    const late = at - this.last.at - TICK_MS;
    const busy = ownBusyTime();
    const asleep = late - (busy - this.last.busy);
    this.last = { at, busy };
    if (asleep > LATE_MS) {
      this.pausedMs += asleep;
      this.onTrouble('paused');
    } else if (late > LATE_MS) this.onTrouble('stalled');
  }
}
