import { TrvsError } from '../../core/errors.js';
import { Redactor } from '../../core/redaction.js';
import type { Change, TreeView } from '../../tree/files.js';

const VARIABLE = /^([A-Za-z_]\w*)(?:=(.*))?$/s;
const CREDENTIAL_NAME = /(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|AUTH|CREDENTIALS?)(_|$)/i;
// Replacing a value such as "1" wherever it stands would wreck the patch.
const SHORTEST_SECRET = { credential: 4, other: 8 };
// Words such as EMPTY or not-needed stand where a server wants no key, and code has them for reasons of its own.
const PLACEHOLDER = /^(?=.{0,24}$)(?:(?:[a-z]{1,12}|[A-Z]{1,12}|[A-Z][a-z]{1,11}|\d{1,6})(?:[-_ ]|$))+$/;

/** The variables that an agent is given, and the removal of their values from all that it leaves. */
export class AgentVariables {
  readonly values: Record<string, string> = {};
  private readonly redactor = new Redactor();
  /** Without the placeholders, which must not change what is scored. */
  private readonly patchRedactor = new Redactor();

  /** `NAME` takes a secret from this environment. `NAME=VALUE` is a setting, unless it is named like a credential. */
  constructor(given: string[]) {
    for (const word of given) this.add(word);
  }

  redactBytes(bytes: Buffer): Buffer {
    return this.redactor.redactBytes(bytes);
  }

  redact(text: string): string {
    return this.redactor.redact(text.toWellFormed());
  }

  /** Files are cleaned before they become a patch, in which a binary file's bytes cannot be searched. */
  redactChange({ path, content }: Change, subject: TreeView): Change {
    if (!content || this.patchRedactor.isEmpty) return { path, content };
    const before = subject.read(path);
    const bytes = this.patchRedactor.redactBytes(content.bytes, before?.bytes);
    return { path: before ? path : this.patchRedactor.redact(path), content: { ...content, bytes } };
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
    if (typed !== undefined && kind === 'other') return;
    for (const redactor of [this.redactor, ...(PLACEHOLDER.test(value) ? [] : [this.patchRedactor])])
      redactor.add(value, `[redacted ${name}]`, SHORTEST_SECRET[kind]);
  }
}
