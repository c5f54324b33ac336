import { expect, test } from 'vitest';
import { CARD } from '../../src/tunnel/card/card.js';
import { judge } from '../../src/tunnel/judge.js';
import { stage } from '../../src/tunnel/stage.js';
import { scratch } from '../support/files.js';
import { runSdk } from './clients/sdk.mjs';
import { timeout } from './support.js';

// The official SDK is the witness that the servers which must stay green are legal.
const LEGAL = CARD.filter(({ group, receipts }) => ['healthy', 'oddity'].includes(group) && !receipts);
const SDK_GAPS = { 'session-expired': /^false red/ };

async function gradeSdk(trial) {
  const token = 'a-test-token';
  const server = await stage(trial, scratch(), token);
  const { action = 'check', tool, args } = trial.task ?? {};
  const words = [trial.server?.stdio ? 'stdio' : action, server.target, timeout * 1000, token];
  const run = await runSdk([...words, tool, JSON.stringify(args)]);
  server.close();
  const runs = [{ ...run, stderr: '' }];
  return judge(trial, { own: false, runs, exchanges: server.exchanges(), token });
}

test.each(LEGAL.map((trial) => [trial.name, trial]))('the official SDK on %s', async (name, trial) => {
  const verdict = await gradeSdk(trial);

  if (name in SDK_GAPS) expect(verdict.reason).toMatch(SDK_GAPS[name]);
  else expect(verdict).toEqual({ status: 'pass' });
});
