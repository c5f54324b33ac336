// What the guards say of where they found themselves. Only `pack` reads this, from a run of the trusted solution.
import * as z from 'zod';
import type { Ecosystem, Observation, Runner, Sighting } from './ecosystem.js';
import { ECOSYSTEMS, RUNNERS } from './registry.js';

const sightingSchema = z.object({
  name: z.string(),
  version: z.string().nullable(),
  options: z.array(z.string()),
});

/** The ecosystems in whose processes a guard started. */
export function ecosystemsSeen(log: string): Ecosystem[] {
  const lines = new Set(log.split('\n'));
  return ECOSYSTEMS.filter(({ name }) => lines.has(`started ${name}`));
}

export function observationIn(log: string): Observation {
  const seen = (kind: keyof Observation): string[] => {
    const lines = log.matchAll(new RegExp(`^saw ${kind} (.*)$`, 'gm'));
    return [...new Set(Array.from(lines, ([, value = '']) => value))].sort();
  };
  return {
    test: seen('test'),
    setup: seen('setup'),
    source: seen('source'),
    root: seen('root'),
    outside: seen('outside'),
    library: seen('library'),
    described: seen('described'),
    xfailed: seen('xfailed'),
  };
}

/** The first runner that started. Tests may start others of their own. */
export function runnerSeen(log: string): { runner: Runner; sighting: Sighting } | undefined {
  const [, text] = /^runner (\{.*\})$/m.exec(log) ?? [];
  const sighting = text === undefined ? undefined : sightingSchema.parse(JSON.parse(text));
  const runner = RUNNERS.find(({ name }) => name === sighting?.name);
  return runner && sighting && { runner, sighting };
}
