import { sha256 } from '../core/ids.js';
import { plural, printableLine } from '../core/text.js';
import { canonicalExact, type JsonObject } from './exact-json.js';
import type { Banner } from './wire/wire.js';

export const RECEIPT_VERSION = 'trvs.mcp-receipt.v1';
const CLASS_MEANINGS = {
  D0: 'repeats byte for byte',
  D1: "holds until the server's state changes",
  D2: 'varies with time',
};

export type DeterminismClass = keyof typeof CLASS_MEANINGS;

export const SUBJECT_KINDS = ['tool', 'resource', 'prompt'] as const;

/** What a call asks for. A resource's name is its URI. */
export interface Subject {
  kind: (typeof SUBJECT_KINDS)[number];
  name: string;
}

export interface McpReceipt {
  receipt_version: typeof RECEIPT_VERSION;
  server: string;
  saved: boolean;
  transport: 'http' | 'stdio';
  address: string;
  /** A receipt has one of these three. */
  tool?: string;
  resource?: string;
  prompt?: string;
  arguments: JsonObject;
  answer?: JsonObject;
  /** Present when a secret in what was sent is masked, so that the call cannot be made again. */
  input_masked?: true;
  dclass: DeterminismClass;
  declared: boolean;
  stable_until: string | null;
  observed_at: string;
  protocol: string | null;
  banner?: Banner;
  is_error: boolean;
  result_digest: string;
}

/** A result with its receipt: what `--save` writes and `replay` reads. */
export interface Observation {
  receipt: McpReceipt;
  result: JsonObject;
}

export function digestOf(result: JsonObject): string {
  return `sha256:${sha256(canonicalExact(result))}`;
}

export function subjectOf(receipt: McpReceipt): Subject {
  const kind = SUBJECT_KINDS.find((candidate) => receipt[candidate] !== undefined) ?? 'tool';
  return { kind, name: receipt[kind] as string };
}

export function receiptLines(receipt: McpReceipt): string[] {
  const { kind, name } = subjectOf(receipt);
  const { banner } = receipt;
  const declared = receipt.declared ? '' : ' UNDECLARED';
  const rows = [
    ['server', receipt.saved ? `${receipt.server} (${receipt.address})` : receipt.server],
    ['saved', receipt.saved ? 'yes' : 'no'],
    [kind, name],
    ['arguments', kind !== 'resource' && canonicalExact(receipt.arguments)],
    ['answer', receipt.answer && canonicalExact(receipt.answer)],
    ['class', `${receipt.dclass}${declared} (${CLASS_MEANINGS[receipt.dclass]})`],
    ['stable-until', receipt.stable_until],
    ['observed', receipt.observed_at],
    ['protocol', receipt.protocol],
    ['banner', banner && `${plural(banner.lines, 'line')} on stdout passed over, the first: ${banner.first}`],
    ['digest', receipt.result_digest],
  ];
  return rows.filter(([, value]) => value).map(([label, value]) => printableLine(`# ${label}: ${value}`));
}
