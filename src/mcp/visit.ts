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
  /** Each count is null unless its list has been read to its end. */
  tool_count: number | null;
  resource_count: number | null;
  template_count: number | null;
  prompt_count: number | null;
  http_status?: number;
  required_scope?: string;
};

export interface Visit<T> {
  verdict: GateVerdict;
  value?: T;
  fault?: Fault;
}

/** The one way to a verdict: crosses gates 1 to 3, runs `work`, and always closes the connection. */
export async function visit<T>(
  target: Target,
  options: ConnectionOptions,
  work: (connection: McpConnection) => T | Promise<T>,
): Promise<Visit<T>> {
  const connection = new McpConnection(target, options);
  let isInterrupted = false;
  const release = cleanUpOnSignals(() => {
    isInterrupted = true;
    return connection.close('the user interrupted the client');
  });
  try {
    await connection.open();
    const value = await work(connection);
    return { verdict: verdictOf(connection), value };
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return { verdict: verdictOf(connection, error), fault: error };
  } finally {
    await connection.close('the time limit passed');
    // What the interruption broke is no verdict on the server, and the process is about to exit.
    if (isInterrupted) await new Promise(() => {});
    release();
  }
}

function verdictOf(connection: McpConnection, fault?: Fault): GateVerdict {
  const { tools, resources, templates, prompts } = connection.catalog;
  return {
    ...(fault
      ? redOf(fault.facts.gate ?? connection.gate, fault)
      : { ok: true, gate: connection.gate, layer: null, cause: null }),
    server: connection.target.name,
    ...connection.facts,
    tool_count: tools?.length ?? null,
    resource_count: resources?.length ?? null,
    template_count: templates?.length ?? null,
    prompt_count: prompts?.length ?? null,
    http_status: fault?.facts.status,
    required_scope: fault?.facts.scope && masked(fault.facts.scope),
  };
}

export function verdictLine(verdict: GateVerdict): string {
  if (!verdict.ok) return redLine(verdict);
  const facts = {
    protocol: verdict.protocol,
    session: verdict.session ? 'yes' : 'no',
    tools: verdict.tool_count,
    auth: verdict.auth,
    resources: verdict.resource_count,
    templates: verdict.template_count,
    prompts: verdict.prompt_count,
    banner: verdict.banner?.lines,
  };
  const known = Object.entries(facts).filter(([, value]) => value != null);
  return printableLine(`mcp GREEN ${verdict.server} ${known.map((fact) => fact.join('=')).join(' ')}`);
}
