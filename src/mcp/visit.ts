import { printableLine } from '../core/text.js';
import { Fault, type Gate, type Layer, redLine, redOf } from './fault.js';
import { masked } from './secrets.js';
import { Session, type SessionOptions } from './session.js';
import type { Target } from './target.js';

/** What a visit showed. `gate` is the last one crossed when green, and the one that failed when red. */
export type Verdict = Session['facts'] & {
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
  verdict: Verdict;
  value?: T;
  fault?: Fault;
}

/** The one way to a verdict: crosses gates 1 to 3, runs `work`, and always ends the session. */
export async function visit<T>(
  target: Target,
  options: SessionOptions,
  work: (session: Session) => T | Promise<T>,
): Promise<Visit<T>> {
  const session = new Session(target, options);
  try {
    await session.open();
    const value = await work(session);
    return { verdict: verdictOf(session), value };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { verdict: verdictOf(session, error), fault: error };
  } finally {
    await session.close();
  }
}

function verdictOf(session: Session, fault?: Fault): Verdict {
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

export function verdictLine(verdict: Verdict): string {
  if (!verdict.ok) return redLine(verdict);
  const { server, protocol, session, tool_count, auth } = verdict;
  const facts = `protocol=${protocol} session=${session ? 'yes' : 'no'} tools=${tool_count} auth=${auth}`;
  return printableLine(`mcp GREEN ${server} ${facts}`);
}
