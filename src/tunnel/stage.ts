import fs from 'node:fs';
import path from 'node:path';
import { shellWord } from '../core/text.js';
import type { Trial } from './card/row.js';
import { trvsCommand } from './client/client.js';
import { serveHttp } from './server/http.js';
import type { Exchange } from './server/settings.js';

/** A trial's server, ready for a client. */
export interface Stage {
  target: string;
  /** In a row with a login: a program that opens an address of the issuer's, as a browser would. */
  browser?: string;
  exchanges(): Exchange[];
  /** Fires when the client is going round in circles. */
  runaway: AbortSignal;
  close(): void;
}

export const REQUEST_LIMIT = 300;

function writeProgram(file: string, command: string[]): string {
  fs.writeFileSync(file, `#!/bin/sh\nexec ${command.map(shellWord).join(' ')} "$@"\n`, { mode: 0o700 });
  return file;
}

/** The issuer approves at once, so following its redirect is all there is to do. No other address is opened. */
function writeBrowser(folder: string, serverUrl: string): string {
  const source =
    'const [, origin, address] = process.argv; if (new URL(address).origin === origin) fetch(address);';
  return writeProgram(path.join(folder, 'browser'), [
    process.execPath,
    '-e',
    source,
    new URL(serverUrl).origin,
  ]);
}

async function stageHttp(trial: Trial, folder: string, token: string): Promise<Stage> {
  const exchanges: Exchange[] = [];
  const runaway = new AbortController();
  // A twist that refuses the credential must be met by a client that sends none, too.
  const wantsToken = trial.credential && !trial.server?.twist && !trial.server?.oauth;
  const server = await serveHttp({ ...trial.server, ...(wantsToken && { token }) }, (exchange) => {
    if (exchanges.length < REQUEST_LIMIT) exchanges.push(exchange);
    else runaway.abort();
  });
  const browser = trial.task?.action === 'login' ? writeBrowser(folder, server.url) : undefined;
  return {
    target: server.url,
    browser,
    exchanges: () => exchanges,
    runaway: runaway.signal,
    close: server.close,
  };
}

/** The client starts a stdio server itself, so the server tells what it saw through a file. */
function stageStdio({ name, server }: Trial, folder: string): Stage {
  const log = path.join(folder, 'exchanges.jsonl');
  const choice = server?.twist ? ['--fault', name] : ['--era', server?.era ?? 'legacy'];
  const command = trvsCommand('tunnel', 'serve', '--stdio', ...choice, '--log', log);
  const target = writeProgram(path.join(folder, 'server'), command);
  fs.writeFileSync(log, '');
  const exchanges = () =>
    fs
      .readFileSync(log, 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return { target, exchanges, runaway: new AbortController().signal, close: () => {} };
}

export async function stage(trial: Trial, folder: string, token: string): Promise<Stage> {
  return trial.server?.stdio ? stageStdio(trial, folder) : stageHttp(trial, folder, token);
}
