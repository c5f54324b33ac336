import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { TrvsError } from '../core/errors.js';
import { keepEnds } from '../core/text.js';
import type { Trial } from './card/row.js';
import type { Client } from './client/client.js';
import { type ClientRun, cleanEnvironment, launch } from './client/launch.js';
import { judge, type RowGrade } from './judge.js';
import { CLIENT_SECRET } from './server/issuer.js';
import { type Stage, stage } from './stage.js';

export interface Flight {
  client: Client;
  /** A scratch folder for the whole run. */
  folder: string;
  deadlineSeconds: number;
  signal: AbortSignal;
}

const SILENT_ROW_TIMEOUT_SECONDS = 2;
const SHELL_COULD_NOT_RUN = [126, 127];

function credentialVariables({ credential }: Trial, home: string, token: string): NodeJS.ProcessEnv {
  if (credential === 'missing-file') return { MCP_TOKEN_FILE: path.join(home, 'no-such-token') };
  if (credential === 'client-secret') return { MCP_CLIENT_SECRET: CLIENT_SECRET };
  return credential ? { MCP_BEARER_TOKEN: token } : {};
}

async function launchClient(
  trial: Trial,
  flight: Flight,
  server: Stage,
  home: string,
  token: string,
): Promise<ClientRun> {
  const { client, deadlineSeconds } = flight;
  const command = client.command({
    task: trial.task ?? { action: 'check' },
    target: server.target,
    stdio: trial.server?.stdio ?? false,
    token,
    ownOptions: trial.ownOptions,
    // Past the deadline, so that a client cannot pass a row by waiting for its own timeout.
    timeoutSeconds: trial.silent ? SILENT_ROW_TIMEOUT_SECONDS : 2 * deadlineSeconds,
  });
  const env = {
    ...cleanEnvironment(home, path.join(flight.folder, 'cache')),
    ...credentialVariables(trial, home, token),
    BROWSER: server.browser,
  };
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), deadlineSeconds * 1000);
  const stop = AbortSignal.any([deadline.signal, server.runaway, flight.signal]);
  // Another client's command may hold relative paths.
  return launch(command, { env, cwd: client.own ? home : undefined }, stop).finally(() =>
    clearTimeout(timer),
  );
}

function assertStarted({ exitCode, stderr }: ClientRun, server: Stage): void {
  if (!SHELL_COULD_NOT_RUN.includes(exitCode ?? 0) || server.exchanges().length > 0) return;
  const problem = `The client did not start: ${keepEnds(stderr.trim(), 300)}. Check its command; it gets PATH and no other variable of yours.`;
  throw new TrvsError('TUNNEL_CLIENT_MISSING', problem, { exitCode });
}

/** Starts the trial's server, runs the client against it in a new home folder, and judges what happened. */
export async function runTrial(trial: Trial, flight: Flight): Promise<RowGrade> {
  const { client, deadlineSeconds } = flight;
  const lack = client.lacks(trial);
  if (lack) return { status: 'skip', reason: lack };
  const home = fs.mkdtempSync(path.join(flight.folder, 'home-'));
  const token = `tunnel-${randomBytes(12).toString('hex')}`;
  const server = await stage(trial, home, token);
  try {
    const runs: ClientRun[] = [];
    while (runs.length < (trial.receipts?.calls ?? 1)) {
      const run = await launchClient(trial, flight, server, home, token);
      assertStarted(run, server);
      runs.push(run);
    }
    return judge(trial, { own: client.own, runs, exchanges: server.exchanges(), token, deadlineSeconds });
  } finally {
    server.close();
  }
}
