import { expect, test } from 'vitest';
import { CARD } from '../../src/tunnel/card/card.js';
import { judge } from '../../src/tunnel/judge.js';
import { stage } from '../../src/tunnel/stage.js';
import { scratch } from '../support/files.js';
import { runSdk } from './clients/sdk.mjs';
import { timeout } from './support.js';

// The official SDK is the witness that the servers which must stay green are legal.
const LEGAL = CARD.filter(
  ({ group, receipts, ownOptions }) => ['healthy', 'oddity'].includes(group) && !receipts && !ownOptions,
);
const SDK_GAPS = {
  'session-expired': /^false red/,
  'schema-draft-04': /unsupported dialect/,
  'schema-dynamic-ref': /must be object/,
  'no-templates': /^false red/,
};

async function gradeSdk(trial) {
  const token = 'a-test-token';
  const server = await stage(trial, scratch(), token);
  const { action = 'check', tool, uri, prompt, args } = trial.task ?? {};
  // The SDK gives the era probe its whole timeout.
  const seconds = trial.name === 'stdio-probe-ignored' ? 10 : timeout;
  const words = [trial.server?.stdio ? 'stdio' : action, server.target, seconds * 1000, token];
  const run = await runSdk([...words, tool ?? uri ?? prompt, JSON.stringify(args)]);
  server.close();
  const runs = [{ ...run, stderr: '' }];
  return judge(trial, { own: false, runs, exchanges: server.exchanges(), token });
}

test.each(LEGAL.map((trial) => [trial.name, trial]))('the official SDK on %s', async (name, trial) => {
  const verdict = await gradeSdk(trial);

  if (name in SDK_GAPS) expect(verdict.reason).toMatch(SDK_GAPS[name]);
  else expect(verdict).toEqual({ status: 'pass' });
});
