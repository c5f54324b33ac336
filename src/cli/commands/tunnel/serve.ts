import { type Command, InvalidArgumentError, Option } from 'commander';
import type { ServeOptions } from '../../../tunnel/serve.js';
import { defineCommand, integerBetween, type JsonOption } from '../../command.js';
import { printMessage, printResult } from '../../output.js';

const EXAMPLE = 'trvs tunnel serve --port 8931 --sse --fault wrong-id';

function bearerToken(text: string): string {
  if (/^[!-~]+$/.test(text)) return text;
  throw new InvalidArgumentError('Give visible ASCII characters with no space.');
}

async function serve(options: ServeOptions & JsonOption): Promise<void> {
  const { faultNamed, observerFor, settingsFor } = await import('../../../tunnel/serve.js');
  const settings = settingsFor(options);
  const observe = observerFor(options, printMessage);
  if (settings.stdio) {
    const { serveStdio } = await import('../../../tunnel/server/stdio.js');
    process.exitCode = await serveStdio(settings, observe);
    return;
  }
  const { serveHttp } = await import('../../../tunnel/server/http.js');
  const { url } = await serveHttp(settings, observe, options.port);
  const facts = {
    era: settings.era,
    framing: settings.sse ? 'sse' : 'json',
    session: settings.session !== false && settings.era !== 'modern',
    auth: settings.oauth ? 'oauth' : settings.token ? 'bearer' : 'none',
  };
  const { fault } = options;
  printResult(options, { url, ...facts, fault: fault ?? null }, () => [
    `tunnel at ${url} era=${facts.era} framing=${facts.framing} session=${facts.session ? 'yes' : 'no'} auth=${facts.auth}`,
    ...(fault ? [`${fault}: ${faultNamed(fault).summary}`] : []),
    'Tools: echo (D0), counter (D1), now (D2). Resources: tunnel://note, tunnel://pixel. Prompt: greet.',
    'Listening on loopback only.',
  ]);
}

export function registerServe(tunnel: Command): void {
  defineCommand(tunnel, 'serve', 'run one strict server to drive by hand, narrating each exchange', EXAMPLE)
    .option('--fault <name>', 'a fault or an oddity from `trvs tunnel list`')
    .option('--sse', 'answer with event streams, not JSON')
    .option('--no-session', 'hand out no session id')
    .option('--token <token>', 'want this bearer token', bearerToken)
    .addOption(
      new Option('--era <era>', 'legacy (the default) is through 2025-11-25, modern is 2026-07-28').choices([
        'legacy',
        'modern',
        'both',
      ]),
    )
    .option('--port <n>', 'the port on 127.0.0.1 (default: a free one)', integerBetween(0, 65535))
    .option('--stdio', 'speak on stdin and stdout, not HTTP')
    .option('--log <file>', 'append each exchange to this file as a line of JSON')
    .action(serve);
}
