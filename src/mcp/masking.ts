import { Redactor } from '../core/redaction.js';

export const MASK = '***';

// Masking a shorter text would hit ordinary words, and tell the secret by the gaps.
const SHORTEST_SECRET = 6;
// Mostly by the last word, so that MAX_TOKENS and --token-file name no secret.
const SECRET_NAME =
  /secret|(token|password|passwd|credential|cookie|signature|authorization|apikey|(^|[-_.])(key|auth|pat|sig|pwd|pass))[-_\d]*$/i;

const redactor = new Redactor();

/** Whether a header, variable, flag or query parameter of this name usually holds a secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name.replace(/([a-z])([A-Z])/g, '$1_$2'));
}

/** From now on `masked` hides this text, wherever a server echoes it. */
export function keepSecret(secret: string | undefined): void {
  if (secret) redactor.add(secret.replace(/^(bearer|basic|token) +/i, ''), MASK, SHORTEST_SECRET);
}

export function masked(text: string): string {
  return redactor.redact(text);
}

/** A copy of JSON data with the secrets in its strings and keys hidden. */
export function maskedData<T>(data: T): T {
  if (redactor.isEmpty) return data;
  if (typeof data === 'string') return masked(data) as T;
  if (Array.isArray(data)) return data.map(maskedData) as T;
  if (typeof data !== 'object' || data === null) return data;
  return Object.fromEntries(
    Object.entries(data).map(([key, value]) => [masked(key), maskedData(value)]),
  ) as T;
}

function hide(secret: string): string {
  keepSecret(secret);
  return MASK;
}

/** A URL or a word of a command without its password and its `secret=…` values. */
export function withoutSecrets(word: string): string {
  return word
    .replace(/(?<=:\/\/[^/:@]{0,200}:)[^/@]+(?=@)/, hide)
    .replace(/(?<=^|[?&])([\w.-]+)=([^&#]+)/g, (pair, name, value) =>
      isSecretName(name) ? `${name}=${hide(value)}` : pair,
    )
    .replace(/^([\w-]+): ?(?!\/\/)(.+)/, (header, name, value) =>
      isSecretName(name) ? `${name}: ${hide(value)}` : header,
    );
}

export function commandWithoutSecrets(command: string[]): string[] {
  return command.map((word, index) => {
    const flag = command[index - 1] ?? '';
    const isSecret = /^-[\w-]+$/.test(flag) && isSecretName(flag) && !word.startsWith('-');
    return isSecret ? hide(word) : withoutSecrets(word);
  });
}

export function isLoopback({ hostname }: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
}

/** Whether a secret may be sent there: over TLS, or to this machine. */
export function isPrivateChannel(url: URL): boolean {
  return url.protocol === 'https:' || (url.protocol === 'http:' && isLoopback(url));
}
