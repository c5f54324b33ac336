import { TrvsError } from '../../core/errors.js';
import type { Change, TreeView } from '../../tree/files.js';

const VARIABLE = /^([A-Za-z_]\w*)(?:=(.*))?$/s;
const CREDENTIAL_NAME = /(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|AUTH|CREDENTIALS?)(_|$)/i;
// Replacing a value such as "1" wherever it stands would wreck the patch.
const SHORTEST_SECRET = { credential: 4, other: 8 };

/** One character for each byte, so that a search is exact in any file. */
function asBytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function spellingsOf(value: string): string[] {
  const encoded = [value, `${value}\n`].map((text) => Buffer.from(text).toString('base64'));
  return [value, value.trim(), JSON.stringify(value).slice(1, -1), encodeURIComponent(value), ...encoded];
}

/** The variables that an agent is given, and the removal of their values from all that it leaves. */
export class AgentVariables {
  readonly values: Record<string, string> = {};
  private readonly secrets: { spelling: string; mark: string }[] = [];

  /** `NAME` takes a secret from this environment. `NAME=VALUE` is a setting, unless it is named like a credential. */
  constructor(given: string[]) {
    for (const word of given) this.add(word);
    this.secrets.sort((a, b) => b.spelling.length - a.spelling.length);
  }

  /** A value that `original` holds already is no secret of the agent's, and stays. */
  redactBytes(bytes: Buffer, original?: Buffer): Buffer {
    const holds = (file: Buffer | undefined, spelling: string): boolean =>
      file?.includes(spelling, 'latin1') ?? false;
    const found = this.secrets.filter(({ spelling }) => holds(bytes, spelling) && !holds(original, spelling));
    if (found.length === 0) return bytes;
    const text = found.reduce(
      (rest, { spelling, mark }) => rest.replaceAll(spelling, mark),
      bytes.toString('latin1'),
    );
    return Buffer.from(text, 'latin1');
  }

  redact(text: string): string {
    return this.redactBytes(Buffer.from(text)).toString();
  }

  /** Files are cleaned before they become a patch, in which a binary file's bytes cannot be searched. */
  redactChange({ path, content }: Change, subject: TreeView): Change {
    if (!content || this.secrets.length === 0) return { path, content };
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
    if ((typed !== undefined && kind === 'other') || value.trim().length < SHORTEST_SECRET[kind]) return;
    for (const spelling of new Set(spellingsOf(value)))
      this.secrets.push({ spelling: asBytes(spelling), mark: `[redacted ${name}]` });
  }
}
