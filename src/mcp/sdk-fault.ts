import { UnsupportedProtocolVersionError } from '@modelcontextprotocol/client';
import { messageOf } from '../core/errors.js';
import { excerpt, Fault, shown } from './fault.js';

interface Issue {
  path: PropertyKey[];
  message: string;
  /** For a union: the issues of each of its branches. */
  errors?: Issue[][];
}

/** What a zod schema objects to. Of a union it describes the branch that came nearest. */
export function describeIssue({ path, message, errors = [] }: Issue, above: Issue['path'] = []): string {
  const place = [...above, ...path];
  const nearest = errors.toSorted((a, b) => a.length - b.length)[0]?.[0];
  if (nearest) return describeIssue(nearest, place);
  return place.length > 0 ? `${place.join('.')}: ${message}` : message;
}

/** The SDK may put its schema's issues into a message as JSON. The first of them says enough. */
function readable(message: string): string {
  const start = message.indexOf('[\n');
  try {
    return `${message.slice(0, start)}${describeIssue(JSON.parse(message.slice(start))[0])}`;
  } catch {
    return message;
  }
}

/** The SDK's own objections, which are all about the protocol: a tool's schema is not left to it. */
export function faultOf(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const cause = excerpt(readable(messageOf(error)), 500);
  if (!(error instanceof UnsupportedProtocolVersionError)) return new Fault('protocol', cause);
  const offer = `the server offers ${shown(error.supported)}`;
  return new Fault('protocol', `unsupported protocol version: ${offer}: ${cause}`);
}
