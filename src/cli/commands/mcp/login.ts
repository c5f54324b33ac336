import { type Command, Option } from 'commander';
import { printableLine } from '../../../core/text.js';
import type { LoginOptions } from '../../../mcp/oauth/login.js';
import { integerBetween } from '../../command.js';
import { printMessage } from '../../output.js';
import { accessOf, defineExchange, printAnswer, targetOf, type VisitOptions } from './shared.js';

type LoginFlags = VisitOptions &
  Omit<LoginOptions, 'wait' | 'say'> & { probe?: boolean; clientCredentials?: boolean; clientKey?: string };

const BROWSER_SECONDS = 300;

export function registerLogin(mcp: Command): void {
  defineExchange(
    mcp,
    'login [SERVER]',
    'log in with OAuth, and check the server',
    'trvs mcp login https://example.com/mcp\ntrvs mcp login docs --client-credentials --client-id ci',
  )
    .option('--probe', 'only report what the public metadata says')
    .option('--scope <scopes>', 'the scopes to ask for, with spaces between them')
    .option('--client-id <id>', 'a client that the issuer knows; its secret comes from MCP_CLIENT_SECRET')
    .addOption(
      new Option('--client-credentials', 'log in as the client itself, with no browser').conflicts(
        'clientMetadataUrl',
      ),
    )
    .addOption(
      new Option(
        '--client-key <file>',
        'client credentials: sign with this PEM key, and send no secret',
      ).implies({ clientCredentials: true }),
    )
    .option('--client-metadata-url <url>', 'a client metadata document, for issuers that read them')
    .option('--issuer <url>', 'the authorization server, where the server names none or several')
    .option(
      '--port <port>',
      'the loopback port for the callback; 0 takes a free one',
      integerBetween(0, 65_535),
      0,
    )
    .option('--no-browser', 'only print the address to open')
    .action((words: string[], options: LoginFlags, command: Command) => {
      const wait = command.getOptionValueSource('timeout') === 'cli' ? options.timeout : BROWSER_SECONDS;
      return orRed(options, options.probe ? probe(words, options) : login(words, options, wait));
    });
  defineExchange(mcp, 'logout [SERVER]', 'forget and revoke a stored login', 'trvs mcp logout docs').action(
    (words: string[], options: VisitOptions) => orRed(options, logout(words, options)),
  );
}

/** A fault on the way to a credential is a red at gate 1. */
async function orRed(options: VisitOptions, work: Promise<void>): Promise<void> {
  await work.catch(async (error) => {
    const { Fault, redLine, redOf } = await import('../../../mcp/fault.js');
    if (!(error instanceof Fault)) throw error;
    const red = redOf(1, error);
    await printAnswer(options, red, () => [redLine(red)]);
  });
}

async function login(words: string[], options: LoginFlags, wait: number): Promise<void> {
  const target = await targetOf(words, options);
  const { logIn, logInAsClient, loginUrlOf } = await import('../../../mcp/oauth/login.js');
  const { checkServer } = await import('../../../mcp/check.js');
  const { verdictLine } = await import('../../../mcp/visit.js');
  const access = await accessOf(options);
  if (options.clientCredentials) await logInAsClient(loginUrlOf(target), access, options);
  else await logIn(loginUrlOf(target), access, { ...options, wait, say: printMessage });
  printMessage('The login is stored. Checking that the server accepts it.');
  const verdict = await checkServer(target, { ...access, tokens: 'login' });
  await printAnswer(options, verdict, () => [verdictLine(verdict)]);
}

async function probe(words: string[], options: LoginFlags): Promise<void> {
  const target = await targetOf(words, options);
  const { loginUrlOf } = await import('../../../mcp/oauth/login.js');
  const { discover, summaryOf } = await import('../../../mcp/oauth/discovery.js');
  const summary = summaryOf(await discover(loginUrlOf(target), await accessOf(options), options));
  const document = { ok: true, server: target.name, ...summary };
  await printAnswer(options, document, () => [
    ...Object.entries(summary).map(([name, value]) => printableLine(`${name.padEnd(28)}${value ?? 'none'}`)),
    'The metadata allows a login. No credential was sent, and no login was tried.',
  ]);
}

async function logout(words: string[], options: VisitOptions): Promise<void> {
  const target = await targetOf(words, options);
  const { loginUrlOf } = await import('../../../mcp/oauth/login.js');
  const { logOut } = await import('../../../mcp/oauth/logout.js');
  const { removed, revoked, reason } = await logOut(loginUrlOf(target), await accessOf(options));
  const fate = revoked ? 'and its issuer has revoked it' : `but its issuer did not revoke it: ${reason}`;
  const line = removed
    ? `The login for ${target.name} is removed, ${fate}.`
    : `No login is stored for ${target.name}.`;
  const document = { ok: true, server: target.name, removed, revoked, reason };
  await printAnswer(options, document, () => [line]);
}
