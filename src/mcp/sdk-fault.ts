import { UnsupportedProtocolVersionError } from '@modelcontextprotocol/client';
import { messageOf } from '../core/errors.js';
import { excerpt, Fault, shown } from './fault.js';

interface Issue {
  path: (string | number)[];
  message: string;
  /** For a union: the issues of each of its branches. */
  errors?: Issue[][];
}

function describeIssue({ path, message, errors = [] }: Issue, above: Issue['path'] = []): string {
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

/** The SDK's own objections: a result that breaks the specification's schema, or the tool's. */
export function faultOf(error: unknown): Fault {
  if (error instanceof Fault) return error;
  const cause = excerpt(readable(messageOf(error)), 500);
  if (error instanceof UnsupportedProtocolVersionError) {
    return new Fault(
      'protocol',
      `unsupported protocol version: the server offers ${shown(error.supported)}: ${cause}`,
    );
  }
  if (cause.startsWith('Failed to validate structured content'))
    return new Fault('tool', `the tool's outputSchema cannot be used to check its result: ${cause}`);
  if (!cause.startsWith('Invalid result') && /output ?schema|structured content/i.test(cause)) {
    return new Fault('tool', `the tool does not keep to its outputSchema for structuredContent: ${cause}`);
  }
  const advice = /elicitation/.test(cause) ? " (--answer supplies a form's input)" : '';
  return new Fault('protocol', `${cause}${advice}`);
}
