import { TrvsError } from '../../core/errors.js';
import { Redactor } from '../../core/redaction.js';
import type { Change, TreeView } from '../../tree/files.js';

const VARIABLE = /^([A-Za-z_]\w*)(?:=(.*))?$/s;
const CREDENTIAL_NAME = /(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|AUTH|CREDENTIALS?)(_|$)/i;
// Replacing a value such as "1" wherever it stands would wreck the patch.
const SHORTEST_SECRET = { credential: 4, other: 8 };

/** The variables that an agent is given, and the removal of their values from all that it leaves. */
export class AgentVariables {
  readonly values: Record<string, string> = {};
  private readonly redactor = new Redactor();

  /** `NAME` takes a secret from this environment. `NAME=VALUE` is a setting, unless it is named like a credential. */
  constructor(given: string[]) {
    for (const word of given) this.add(word);
  }

  /** A value that `original` holds already is no secret of the agent's, and stays. */
  redactBytes(bytes: Buffer, original?: Buffer): Buffer {
    return this.redactor.redactBytes(bytes, original);
  }

  redact(text: string): string {
    return this.redactor.redact(text.toWellFormed());
  }

  /** Files are cleaned before they become a patch, in which a binary file's bytes cannot be searched. */
  redactChange({ path, content }: Change, subject: TreeView): Change {
    if (!content || this.redactor.isEmpty) return { path, content };
    const before = subject.read(path);
    const bytes = this.redactBytes(content.bytes, before?.bytes);
    return { path: before ? path : this.redact(path), content: { ...content, bytes } };
  }

  private add(word: string): void {
    const [, name, typed] = VARIABLE.exec(word) ?? [];
    if (!name) throw new TrvsError('AGENT_ENV_INVALID', '--agent-env takes NAME or NAME=VALUE.');
    const value = typed ?? process.env[name];
    if (value === undefined) {
      const message = `--agent-env names a variable that is not set: ${name.slice(0, 40)}. Export it first.`;
      throw new TrvsError('AGENT_ENV_INVALID', message);
    }
    this.values[name] = value;
    const kind = CREDENTIAL_NAME.test(name) ? 'credential' : 'other';
    if (typed === undefined || kind === 'credential')
      this.redactor.add(value, `[redacted ${name}]`, SHORTEST_SECRET[kind]);
  }
}
