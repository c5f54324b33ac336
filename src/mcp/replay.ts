import type { Tool } from '@modelcontextprotocol/client';
import { createTwoFilesPatch } from 'diff';
import { TrvsError, toTrvsError } from '../core/errors.js';
import { keepEnds } from '../core/text.js';
import type { Access } from './access.js';
import { canonicalExact, type JsonObject, parseExact, stringifyExact } from './exact-json.js';
import { excerpt, shown } from './fault.js';
import { MASK } from './masking.js';
import { type Call, observe } from './observe.js';
import { type DeterminismClass, digestOf, type McpReceipt, type Observation, subjectOf } from './receipt.js';
import { readReceiptFile } from './receipt-file.js';
import { addressOf, savedTargets, type Target, urlTarget } from './target.js';
import type { GateVerdict } from './visit.js';

export interface ReplayOptions {
  /** The server that the user named, in place of the receipt's. */
  target?: Target;
  allowWrites?: boolean;
}

type Judgement = 'reproduced' | 'differs' | 'same' | 'drifted' | 'observed';

export interface Replay extends Partial<GateVerdict>, Partial<Observation> {
  file: string;
  ok: boolean;
  verdict: Judgement | 'red' | 'altered' | 'refused';
  dclass?: DeterminismClass;
  /** Whether a D1's `stable_until` has passed; null when it has none. */
  expired?: boolean | null;
  diff?: string;
  error?: TrvsError;
}

// By class: the judgement of an equal result, and of another. Two equal D2 results are chance.
const JUDGEMENTS: Record<DeterminismClass, [Judgement, Judgement]> = {
  D0: ['reproduced', 'differs'],
  D1: ['same', 'drifted'],
  D2: ['observed', 'observed'],
};

/** Makes a receipt's call again, and judges the result by the receipt's class. */
export async function replay(file: string, access: Access, options: ReplayOptions): Promise<Replay> {
  try {
    const recorded = readReceiptFile(file);
    if (digestOf(recorded.result) === recorded.receipt.result_digest) {
      return { file, ...(await repeat(recorded, access, options)) };
    }
    return {
      file,
      ok: false,
      verdict: 'altered',
      cause: 'the result in the file does not have the digest in its receipt',
    };
  } catch (error) {
    return { file, ok: false, verdict: 'refused', error: toTrvsError(error) };
  }
}

async function repeat(
  recorded: Observation,
  access: Access,
  options: ReplayOptions,
): Promise<Omit<Replay, 'file'>> {
  const { receipt } = recorded;
  if (receipt.input_masked) {
    const problem = "A secret was masked in the receipt's request, so this would be another call.";
    throw new TrvsError('MCP_REPLAY_REFUSED', `${problem} Make it again by hand.`);
  }
  const target = options.target ?? targetOf(receipt);
  const tokens = options.target ? 'any' : target.saved ? 'own' : 'none';
  const call: Call = {
    ...subjectOf(receipt),
    arguments: receipt.arguments,
    answer: receipt.answer,
    dclass: receipt.declared ? receipt.dclass : undefined,
    stable_until: receipt.stable_until ?? undefined,
    admit: options.allowWrites ? undefined : assertReadOnly,
  };
  const allowBanner = access.allowBanner || receipt.banner !== undefined;
  const { verdict, observation } = await observe(target, call, { ...access, tokens, allowBanner });
  if (observation) return { ...verdict, ...judge(recorded, observation), ...observation };
  const advice =
    tokens === 'none' && verdict.layer === 'auth' ? ' (replay sends a credential only with --server)' : '';
  return { ...verdict, cause: `${verdict.cause}${advice}`, verdict: 'red' };
}

function assertReadOnly(tool: Tool): void {
  if (tool.annotations?.readOnlyHint === true) return;
  const problem = `The server does not mark ${shown(tool.name)} as read-only, so it was not called again.`;
  throw new TrvsError('MCP_REPLAY_REFUSED', `${problem} Pass --allow-writes if repeating it is safe.`);
}

/** A receipt may choose among the user's saved servers, or give a URL to visit without a credential. */
function targetOf({ server, saved, transport, address }: McpReceipt): Target {
  const matches = savedTargets().filter(({ entry }) => addressOf(entry) === address);
  const known = saved ? matches.find(({ name }) => name === server) : undefined;
  if (known) return known;
  if (transport === 'http' && !address.includes(MASK) && !address.includes('${')) return urlTarget(address);
  const problem =
    transport === 'http'
      ? `The receipt's address is incomplete: ${excerpt(address)}. Name the server with --server.`
      : `A receipt cannot start a command. If you trust it, put it after --: ${excerpt(address, 1000)}`;
  throw new TrvsError('MCP_REPLAY_REFUSED', problem);
}

function judge(recorded: Observation, fresh: Observation): Omit<Replay, 'file'> {
  const { dclass, stable_until, result_digest, is_error } = fresh.receipt;
  const isEqual = result_digest === recorded.receipt.result_digest;
  const verdict = JUDGEMENTS[dclass][isEqual ? 0 : 1];
  return {
    ok: verdict !== 'differs' && !is_error,
    verdict,
    dclass,
    expired:
      dclass !== 'D1' ? undefined : stable_until === null ? null : Date.parse(stable_until) < Date.now(),
    diff: isEqual || dclass === 'D2' ? undefined : diffOf(recorded.result, fresh.result),
  };
}

function diffOf(before: JsonObject, after: JsonObject): string {
  // A tool's text is one JSON string; broken at its line ends, the diff shows the lines that changed.
  const lines = (result: JsonObject): string =>
    `${stringifyExact(parseExact(canonicalExact(result)), 2).replace(/\\./g, (pair) => (pair === '\\n' ? '\\n\n' : pair))}\n`;
  const limits = { context: 3, maxEditLength: 2000 };
  const patch = createTwoFilesPatch(
    'recorded',
    'now',
    lines(before),
    lines(after),
    undefined,
    undefined,
    limits,
  );
  return keepEnds(patch?.replace(/^=+\n/, '').trimEnd() ?? 'more than 2000 lines differ', 100_000);
}
