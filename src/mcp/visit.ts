import { cleanUpOnSignals } from '../core/signals.js';
import { printableLine } from '../core/text.js';
import { type ConnectionOptions, McpConnection } from './connection.js';
import { Fault, type Gate, type Layer, redLine, redOf } from './fault.js';
import { masked } from './masking.js';
import type { Target } from './target.js';

/** What a visit showed. `gate` is the last one crossed when green, and the one that failed when red. */
export type GateVerdict = McpConnection['facts'] & {
  ok: boolean;
  gate: Gate;
  layer: Layer | null;
  cause: string | null;
  server: string;
  /** Null until `tools/list` has been read to its end. */
  tool_count: number | null;
  http_status?: number;
  required_scope?: string;
};

export interface Visit<T> {
  verdict: GateVerdict;
  value?: T;
  fault?: Fault;
}

/** The one way to a verdict: crosses gates 1 to 3, runs `work`, and always ends the session. */
export async function visit<T>(
  target: Target,
  options: ConnectionOptions,
  work: (session: McpConnection) => T | Promise<T>,
): Promise<Visit<T>> {
  const session = new McpConnection(target, options);
  let isInterrupted = false;
  const release = cleanUpOnSignals(() => {
    isInterrupted = true;
    return session.close();
  });
  try {
    await session.open();
    const value = await work(session);
    return { verdict: verdictOf(session), value };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { verdict: verdictOf(session, error), fault: error };
  } finally {
    await session.close();
    // What the interruption broke is no verdict on the server, and the process is about to exit.
    if (isInterrupted) await new Promise(() => {});
    release();
  }
}

function verdictOf(session: McpConnection, fault?: Fault): GateVerdict {
  return {
    ...(fault
      ? redOf(fault.facts.gate ?? session.gate, fault)
      : { ok: true, gate: session.gate, layer: null, cause: null }),
    server: session.target.name,
    ...session.facts,
    tool_count: fault && session.gate < 4 ? null : session.tools.length,
    http_status: fault?.facts.status,
    required_scope: fault?.facts.scope && masked(fault.facts.scope),
  };
}

export function verdictLine(verdict: GateVerdict): string {
  if (!verdict.ok) return redLine(verdict);
  const { server, protocol, session, tool_count, auth } = verdict;
  const facts = `protocol=${protocol} session=${session ? 'yes' : 'no'} tools=${tool_count} auth=${auth}`;
  return printableLine(`mcp GREEN ${server} ${facts}`);
}
