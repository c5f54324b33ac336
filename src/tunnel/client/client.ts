import { TrvsError } from '../../core/errors.js';
import { shippedPath } from '../../core/locations.js';
import { shellWord } from '../../core/text.js';
import type { ClientTask, Trial } from '../card/row.js';

/** One launch of a client. `target` is the server's URL, or on stdio an executable that starts it. */
interface Attempt {
  task: ClientTask;
  target: string;
  stdio: boolean;
  token: string;
  timeoutSeconds: number;
}

export interface Client {
  /** trvs's own client reports gates and receipts; of any other the tunnel has the exit code and the output. */
  own: boolean;
  /** Why this client cannot be given a trial. */
  lacks(trial: Trial): string | undefined;
  command(attempt: Attempt): string[];
}

export interface Templates {
  check?: string;
  call?: string;
  stdio?: string;
  probe?: string;
}

const PLACEHOLDERS_NEEDED = {
  check: ['url'],
  call: ['url', 'tool', 'args'],
  stdio: ['server'],
  probe: ['url'],
};

export function trvsCommand(...words: string[]): string[] {
  return [process.execPath, shippedPath('dist', 'trvs.js'), ...words];
}

function ownWords({ task, target, stdio }: Attempt): string[] {
  if (stdio) return ['check', '--', target];
  if (task.action === 'probe') return ['login', target, '--probe'];
  if (task.action !== 'call') return [task.action === 'list' ? 'tools' : 'check', target];
  const declared = task.dclass ? ['--dclass', task.dclass] : [];
  return ['call', target, task.tool, JSON.stringify(task.args), ...declared];
}

const OWN_CLIENT: Client = {
  own: true,
  lacks: () => undefined,
  command: (attempt) =>
    trvsCommand(
      'mcp',
      ...ownWords(attempt).toSpliced(1, 0, '--json', '--timeout', `${attempt.timeoutSeconds}`),
    ),
};

function templateKind(task: ClientTask | undefined, stdio = false): keyof Templates {
  if (stdio) return 'stdio';
  return task?.action === 'call' || task?.action === 'probe' ? task.action : 'check';
}

function fillIn(template: string, { task, target, token, timeoutSeconds }: Attempt): string {
  const values = new Map(
    Object.entries({
      url: target,
      server: target,
      token,
      timeout: `${timeoutSeconds}`,
      timeout_ms: `${timeoutSeconds * 1000}`,
      ...(task.action === 'call' && { tool: task.tool, args: JSON.stringify(task.args) }),
    }),
  );
  // A value is quoted here, so quotes that the user put round its placeholder go.
  return template.replace(/(?<!\$)(['"]?)\{(\w+)\}\1/g, (written, _quote, name) => {
    const value = values.get(name);
    return value === undefined ? written : shellWord(value);
  });
}

function lacking(templates: Templates, trial: Trial): string | undefined {
  if (trial.receipts || trial.credential === 'missing-file') return "needs trvs's own receipts";
  const kind = templateKind(trial.task, trial.server?.stdio);
  const template = templates[kind];
  if (template === undefined) return `needs --${kind}`;
  const needsToken = trial.credential && !trial.red;
  if (needsToken && !/\{token\}|MCP_BEARER_TOKEN/.test(template)) return `needs {token} in --${kind}`;
  return undefined;
}

/** The client that these shell commands run, or trvs's own when none is given. */
export function chooseClient(templates: Templates): Client {
  const given = (Object.keys(PLACEHOLDERS_NEEDED) as (keyof Templates)[]).filter(
    (kind) => templates[kind] !== undefined,
  );
  if (given.length === 0) return OWN_CLIENT;
  for (const kind of given) {
    const missing = PLACEHOLDERS_NEEDED[kind].find((name) => !templates[kind]?.includes(`{${name}}`));
    if (!missing) continue;
    const usage = PLACEHOLDERS_NEEDED[kind].map((name) => `{${name}}`).join(' ');
    throw new TrvsError(
      'TUNNEL_COMMAND_INVALID',
      `--${kind} has no {${missing}}. Write it as 'CMD ${usage}'.`,
    );
  }
  return {
    own: false,
    lacks: (trial) => lacking(templates, trial),
    command: (attempt) => [
      '/bin/sh',
      '-c',
      fillIn(templates[templateKind(attempt.task, attempt.stdio)] ?? '', attempt),
    ],
  };
}
