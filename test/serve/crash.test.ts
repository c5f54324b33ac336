// TRVS_CRASH_ROUNDS=20 makes the crash test a long one.
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { verifyEpisodes } from '../../src/evidence/verify.js';
import { answer, FIX, packToy, submission } from '../support/environment.js';
import { scratch } from '../support/files.js';
import { startServer } from '../support/server.js';
import { episodesIn, refusal, TOOL, until } from './support.js';

const ROUNDS = Number(process.env.TRVS_CRASH_ROUNDS ?? 2);
const LINGERER = `sleep 299.${process.pid}`;

let pkg = '';
beforeAll(async () => {
  pkg = await packToy();
});

function liveProcesses() {
  return fs
    .readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
        const command = fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim();
        return fields[0] === 'Z' ? [] : [{ pid, parent: fields[1], id: `${pid}@${fields[19]}`, command }];
      } catch {
        return [];
      }
    });
}

function descendantsOf(pid, all = liveProcesses()) {
  return all
    .filter(({ parent }) => parent === pid)
    .flatMap((one) => [one.id, ...descendantsOf(one.pid, all)]);
}

const lingers = () => liveProcesses().some(({ command }) => command === LINGERER);
const stagedIn = (output) => fs.readdirSync(output).filter((name) => name.endsWith('.tmp'));

/** Kills a server at a random moment under load. Gives the episodes that it had acknowledged. */
async function crash(output) {
  const server = await startServer(pkg, { output, args: ['--jobs', '3'] });
  onTestFinished(() => server.stop('SIGKILL'));
  expect(stagedIn(output)).toEqual([]);
  const acknowledged = [];
  const client = async (make) => {
    for (;;) acknowledged.push((await server.submit('toy', make(Math.random()))).metadata.episode_id);
  };
  const tested = (mark) => submission(answer(`answer=2 # ${mark}`));
  const untested = (mark) => submission(null, { summary: String(mark), citations: [] });
  const stuck = () => submission(answer(`setsid ${LINGERER} & ${LINGERER}`));
  const clients = Promise.allSettled([stuck, tested, tested, ...Array(6).fill(untested)].map(client));

  await until(() => acknowledged.length > 0 && lingers());
  const started = descendantsOf(String(server.child.pid));
  await sleep(Math.random() * 300);
  await server.stop('SIGKILL');
  for (const { reason } of await clients) expect(reason).toBeInstanceOf(TypeError);
  await until(() => !lingers() && !liveProcesses().some(({ id }) => started.includes(id)));
  return acknowledged;
}

test('after kill -9 under load, what was acknowledged verifies, and no sandbox survives', {
  timeout: ROUNDS * 120_000,
}, async () => {
  const output = scratch();
  const acknowledged = [];
  for (let round = 0; round < ROUNDS; round++) acknowledged.push(...(await crash(output)));
  const visible = new Set(episodesIn(output));
  expect(acknowledged.filter((id) => !visible.has(id))).toEqual([]);
  expect((await verifyEpisodes([output])).filter(({ result }) => result !== 'closed')).toEqual([]);
  console.log(
    `${ROUNDS} kills: ${acknowledged.length} episodes acknowledged, ${visible.size} visible and closed.`,
  );
});

/** Starts a server that sees its output folder through these mounts. */
function startWithMounts(output, mounts) {
  const wrapper = ['bwrap', '--die-with-parent', '--dev-bind', '/', '/', ...mounts, output];
  return startServer(pkg, { output, wrapper, args: ['--sandbox', 'none'] });
}

test('a read-only output folder is refused at the start', async () => {
  const output = scratch();
  await expect(startWithMounts(output, ['--ro-bind', output])).rejects.toThrow(/OUTPUT_UNWRITABLE/);
});

test('a full output folder is an error, never a finish, and leaves nothing behind', async () => {
  const server = await startWithMounts(scratch(), ['--size', String(256 * 1024), '--tmpfs']);
  onTestFinished(() => server.stop('SIGKILL'));
  const large = submission(FIX, { summary: 'x'.repeat(300 * 1024), citations: [] });
  const answered = await server.call(await server.open('toy'), TOOL, large);
  expect([...refusal(answered), answered.body.error.detail.cause]).toEqual([
    500,
    'ORS_PUBLISH_FAILED',
    'ENOSPC',
  ]);
  expect((await server.submit('toy', submission(FIX))).reward).toBe(1);
});
