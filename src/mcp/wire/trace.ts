import { keepEnds, printableLine, shellWord } from '../../core/text.js';
import type { Trace } from '../access.js';
import { isSecretName, MASK, masked, withoutSecrets } from '../masking.js';

export interface TracedRequest {
  method: string;
  url: URL;
  headers: Record<string, string>;
  /** Credentials and saved headers, whose values no trace shows. */
  privateHeaders?: Record<string, string>;
  body?: string;
}

const SECRET_FIELD = /("(?:\w+_token|client_secret)"\s*:\s*")[^"]*/g;

/** Every trace line passes here: one line, bounded, with secrets masked. */
export function safeTrace(print: (line: string) => void): Trace {
  return (line) => print(printableLine(keepEnds(masked(line).replace(SECRET_FIELD, `$1${MASK}`), 8000)));
}

function maskedHeader(name: string, value: string): string {
  return `${name}: ${/^(bearer|basic) /i.exec(value)?.[0] ?? ''}${MASK}`;
}

function headerLines(headers: Record<string, string>): string[] {
  return Object.entries(headers).map(([name, value]) =>
    isSecretName(name) ? maskedHeader(name, value) : `${name}: ${value}`,
  );
}

export function traceRequest(trace: Trace, request: TracedRequest): void {
  const url = withoutSecrets(request.url.href);
  const headers = [
    ...headerLines(request.headers),
    ...Object.entries(request.privateHeaders ?? {}).map(([name, value]) => maskedHeader(name, value)),
  ];
  trace(`> ${request.method} ${url}`);
  for (const header of headers) trace(`> ${header}`);
  if (request.body) trace(`> ${request.body}`);
  const body = request.body ? ['--data-raw', masked(request.body)] : [];
  const words = ['-isSN', '-X', request.method, url, ...headers.flatMap((header) => ['-H', header]), ...body];
  trace(`curl ${words.map(shellWord).join(' ')}`);
}

export function traceResponse(trace: Trace, status: number, headers: object): void {
  trace(`< HTTP ${status}`);
  for (const header of headerLines(headers as Record<string, string>)) trace(`< ${header}`);
}
