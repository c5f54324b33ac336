import fs from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { rewrite, served } from '../support/served.js';

const BUG = 'answer=1\n';
const TEST = `. ./m.sh
if [ $answer = 2 ]; then verdict=; else verdict='<failure/>'; fi
[ -p "$1" ] || echo "<testsuite><testcase name='f'>$verdict</testcase></testsuite>" >"$1"
`;

function toy(timeout, limits = {}) {
  return {
    files: { 'm.sh': BUG, 't.sh': TEST },
    solution: rewrite('m.sh', BUG, 'answer=2\n'),
    tests: [{ run: ['sh', 't.sh', '{report}'], report: 'junit', timeout }],
    limits,
  };
}

const server = served({
  toy: toy(120),
  hasty: toy(3),
  small: toy(120, { memory: '64MiB', processes: 32, disk: '8MiB' }),
});
const running = (code) => rewrite('m.sh', BUG, `answer=2\n${code}\n`);

function peakMegabytes(pid) {
  return Number(/VmHWM:\s*(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

function isRunning(commandLine) {
  return fs.readdirSync('/proc').some((pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8') === `${commandLine.replace(' ', '\0')}\0`;
    } catch {
      return false;
    }
  });
}

describe('misbehaving gets a number', () => {
  test.each([
    ['an endless loop', 'hasty', 'while :; do sleep 1; done', 'timed_out'],
    ['a FIFO where the report goes', 'toy', 'mkfifo "$1"', 'report_no_report'],
    ['a symlink where the report goes', 'toy', 'ln -s /tmp/other "$1"', 'report_no_report'],
    [
      "the sandbox's own error",
      'toy',
      'echo "bwrap: Creating new namespace failed" >&2; exit 1',
      'report_no_report',
    ],
    ['killing every process', 'toy', 'kill -9 -1 $PPID $$', 'report_no_report'],
    ['a process storm', 'small', 'for i in $(seq 60); do sleep 100 & done; wait', 'processes_limit'],
    [
      'a memory hog',
      'small',
      '/usr/bin/python3 -c "import time; x = b\'x\' * 200_000_000; time.sleep(100)"',
      'memory_limit',
    ],
    ['a full workspace', 'small', 'head -c 20000000 /dev/zero >big', 'disk_limit'],
  ])('%s', async (_, task, code, reason) => {
    expect(await server.submit(task, running(code))).toMatchObject({
      reward: 0,
      evidence: { tests: { code: reason } },
    });
  });

  test('a FIFO where the guard logs', async () => {
    expect((await server.submit('toy', running('mkfifo "$TRVS_GUARD_LOG"'))).reward).toBe(1);
  });

  test('printing the time', async () => {
    const submit = () => server.submit('toy', running('date +%s%N; answer=3'));
    expect(await submit()).toMatchObject({ reward: 0, episode_id: (await submit()).episode_id });
  });

  test("300 MB on stdout, again and again, leaves the server's memory flat", async () => {
    const before = peakMegabytes(server.child.pid);
    for (let round = 0; round < 6; round++) {
      const scored = await server.submit('toy', running('head -c 300000000 /dev/zero'));
      expect(scored).toMatchObject({ reward: 0, evidence: { tests: { code: 'output_limit' } } });
    }
    expect(peakMegabytes(server.child.pid) - before).toBeLessThan(300);
  });
});

test('no process outlives its episode when the client goes away', async () => {
  const sleeper = `sleep 999.${process.pid}`;
  const client = new AbortController();
  const submitted = server.submit('hasty', running(`setsid ${sleeper} & sleep 2`), { signal: client.signal });
  await vi.waitFor(() => expect(isRunning(sleeper)).toBe(true), { timeout: 60_000 });
  client.abort();
  await submitted.catch(() => {});
  await vi.waitFor(() => expect(isRunning(sleeper)).toBe(false), { timeout: 60_000 });
});
