// Right patches among hostile neighbours, while the host is paused, loses processes, cached files and a tool.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { killNow } from '../../src/core/processes.js';
import { answer, packWithTool, submission } from '../../test/support/environment.js';
import { startServer } from '../../test/support/server.js';
import type { Row } from '../measure.js';
import { descendantsOf } from '../processes.js';
import { timeBatch } from '../wire.js';

const RIGHT_PATCHES = Number(process.env.TRVS_CHAOS_PATCHES ?? 2000);
const HOSTILE_EVERY = 16;
const TIMEOUT_SECONDS = 2;
const HOSTILE = [
  'answer=3',
  'kill -9 $$',
  'kill -9 -1; exit 1',
  'echo Resource temporarily unavailable; exit 1',
  'for n in 1 2 3 4 5 6; do timeout 0.4 sh -c "while :; do :; done" & done; wait',
  'for n in $(seq 100); do sleep 1 & done; wait',
  'perl -e \'$x="x"; $x x= 200e6; sleep 1\'',
  'yes ok | head -c 3000000; exit',
  'yes',
  'cat /dev/zero >big; sleep 1',
  'chmod 0 /dev/pts/ptmx /dev/stdout /workspace /tmp; exit 1',
  'sleep 60',
];

const pick = <T>(items: T[]): T => items[Math.floor(Math.random() * items.length)];

function ignoringRaces(work: () => unknown): void {
  try {
    work();
  } catch {
    // The process or the file went first.
  }
}

function faultsOf(server: number, cache: string, tool: string): Record<string, () => Promise<unknown>> {
  const pause = async (pids: number[]): Promise<void> => {
    for (const pid of pids) ignoringRaces(() => process.kill(pid, 'SIGSTOP'));
    await sleep(TIMEOUT_SECONDS * 1000 + 200);
    for (const pid of pids) ignoringRaces(() => process.kill(pid, 'SIGCONT'));
  };
  const kill = async (count: number): Promise<void> => {
    for (const pid of descendantsOf(server).slice(-count)) killNow(pid);
  };
  return {
    pause: () => pause(Math.random() < 0.5 ? [server] : [server, ...descendantsOf(server)]),
    'kill of tests': () => kill(3),
    'kill of launchers': () => kill(1000),
    'damaged cache': async () =>
      ignoringRaces(() => {
        const files = fs.readdirSync(cache, { recursive: true, encoding: 'utf8' });
        const file = path.join(cache, pick(files.filter((name) => /(data|run\.sh)$/.test(name))));
        if (Math.random() < 0.5) fs.rmSync(file);
        else fs.truncateSync(file);
      }),
    async 'changed toolchain'() {
      fs.rmSync(tool);
      await sleep(Math.random() * 300);
      fs.writeFileSync(tool, '');
    },
  };
}

export async function measure(scratch: string): Promise<Row[]> {
  process.env.TRVS_TEST_ROOT = scratch;
  const { pkg, tool } = await packWithTool({
    tests: [{ run: ['sh', 'test/run.sh'], report: 'tap', timeout: TIMEOUT_SECONDS }],
    limits: { memory: '128MiB', processes: 64, output: '4MiB', disk: '16MiB' },
  });
  const cache = `${scratch}/cache`;
  const server = await startServer(pkg, { args: ['--log-level', 'silent'], env: { XDG_CACHE_HOME: cache } });
  const faults = Object.entries(faultsOf(server.child.pid, cache, tool));
  const spells: { from: number; to: number }[] = [];
  let isOver = false;
  const chaos = (async () => {
    for (let turn = 0; !isOver; turn++) {
      await sleep(Math.random() * 3000);
      const spell = { from: performance.now(), to: Number.POSITIVE_INFINITY };
      spells.push(spell);
      await faults[turn % faults.length][1]();
      spell.to = performance.now();
    }
  })();

  const seen: { isRight: boolean; reward: number | null; amidFault: boolean }[] = [];
  let sent = 0;
  await timeBatch(RIGHT_PATCHES + Math.ceil(RIGHT_PATCHES / (HOSTILE_EVERY - 1)), 4, async () => {
    const [number, from] = [sent++, performance.now()];
    const isRight = number % HOSTILE_EVERY !== 0;
    const code = isRight ? 'sleep 0.02; answer=2' : HOSTILE[(number / HOSTILE_EVERY) % HOSTILE.length];
    const { reward } = await server.submit('toy', submission(answer(`${code} # ${number}`)));
    seen.push({ isRight, reward, amidFault: spells.some(({ to }) => to >= from) });
  }).finally(async () => {
    isOver = true;
    await chaos;
    await server.stop();
  });

  const row = (measure: string, among: typeof seen, forbidden: number | null | undefined): Row => {
    const count = (reward: number | null | undefined): number =>
      among.filter((one) => one.reward === reward).length;
    const result = `${among.length}: ${count(1)} got 1, ${count(0)} got 0, ${count(null)} got null`;
    return { measure, result, target: `none gets ${forbidden}`, met: count(forbidden) === 0 };
  };
  const where = (test: (one: (typeof seen)[0]) => boolean): typeof seen => seen.filter(test);
  return [
    row(
      `Right patches, through ${spells.length} faults`,
      where(({ isRight }) => isRight),
      0,
    ),
    row(
      'Hostile patches, while the host was sound',
      where((one) => !one.isRight && !one.amidFault),
      null,
    ),
    row(
      'Hostile patches, amid a fault',
      where((one) => !one.isRight && one.amidFault),
      1,
    ),
  ];
}
