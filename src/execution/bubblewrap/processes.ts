// A sandbox's processes, as its own /proc shows them.
import fs from 'node:fs';
import { isShortage } from '../../core/errors.js';
import { KiB } from '../../core/sizes.js';
import type { Steps } from '../../core/slices.js';
import { entriesOf } from '../../tree/folder.js';
import { parseSchedulerTimes } from '../trouble.js';

const TICK_MS = 10;

export interface ProcessSample {
  /** Of a thread that is alive. A first thread that has ended shows none of its process's memory. */
  folder: string;
  /** R for running, T for stopped, and so on. */
  state: string;
  /** Milliseconds on a processor, with those of the children that it has waited for. */
  ran: number;
  /** Milliseconds for which each thread has waited for a processor. */
  waits: Map<string, number>;
  /** A page that is shared counts in every process that has it. */
  residentBytes: number;
}

/** Nothing where the process has ended since it was listed. */
export function readIfAlive(file: string): string {
  try {
    return fs.readFileSync(file, 'latin1');
  } catch (error) {
    if (isShortage(error)) throw error;
    return '';
  }
}

/** Adds up some of the fields that /proc gives in kB. */
export function bytesIn(text: string, ...fields: string[]): number {
  const amounts = text.matchAll(new RegExp(`^(?:${fields.join('|')}):\\s+(\\d+)`, 'gm'));
  return [...amounts].reduce((sum, [, amount]) => sum + Number(amount) * KiB, 0);
}

function* sampleOf(home: string): Steps<ProcessSample> {
  const stat = readIfAlive(`${home}/stat`);
  const [state = '', ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  const waits = new Map<string, number>();
  for (const { name } of entriesOf(`${home}/task`)) {
    waits.set(name, parseSchedulerTimes(readIfAlive(`${home}/task/${name}/schedstat`)).waited);
    yield;
  }
  const folder = state === 'Z' ? `${home}/task/${[...waits.keys()].at(-1)}` : home;
  return {
    folder,
    state,
    ran: fields.slice(10, 14).reduce((sum, ticks) => sum + Number(ticks) * TICK_MS, 0),
    waits,
    residentBytes: bytesIn(readIfAlive(`${folder}/status`), 'RssAnon', 'RssShmem', 'VmSwap'),
  };
}

/** `init` is the sandbox's first process. */
export function* sampleProcesses(init: number): Steps<ProcessSample[]> {
  const samples: ProcessSample[] = [];
  const proc = `/proc/${init}/root/proc`;
  for (const { name } of entriesOf(proc))
    if (/^\d+$/.test(name)) samples.push(yield* sampleOf(`${proc}/${name}`));
  return samples;
}
