import path from 'node:path';
import * as z from 'zod';
import { writeFileAtomic } from '../core/atomic.js';
import { trvsVersion, userFolder } from '../core/locations.js';
import { readOwnFile } from './user-file.js';
import type { GateVerdict } from './visit.js';

const OUR_SERVERS = ['trvs', 'trvs-tunnel'];

const stamp = { trvs_version: z.string(), observed_at: z.string(), ok: z.boolean() };
const tunnelReceipt = z.object({ ...stamp, passed: z.number(), failed: z.number() });
const checkReceipt = z.object({
  ...stamp,
  server: z.string(),
  auth: z.string(),
  remote: z.boolean(),
  independent: z.boolean(),
  server_info: z.object({ name: z.string() }).nullable(),
});

type CheckReceipt = z.infer<typeof checkReceipt>;

export interface Rung {
  tier: 1 | 2 | 3;
  name: string;
  status: 'WITNESSED' | 'PENDING';
  evidence: string;
  /** The command that would earn a pending tier. */
  command: string | null;
}

export function isOurServer({ server_info }: Pick<CheckReceipt, 'server_info'>): boolean {
  return OUR_SERVERS.includes(server_info?.name ?? '');
}

const EARNS = {
  interoperability: (check: CheckReceipt) => check.ok && !isOurServer(check) && check.independent,
  vendor: (check: CheckReceipt) => check.ok && !isOurServer(check) && check.remote && check.auth !== 'none',
};

function receiptFile(name: string): string {
  return path.join(userFolder('STATE'), 'ladder', `${name}.json`);
}

/** Keeps a check as the latest, and as the latest of each tier that it earns. */
export async function recordCheck(verdict: GateVerdict, independent: boolean): Promise<void> {
  const receipt = {
    trvs_version: trvsVersion(),
    observed_at: new Date().toISOString(),
    independent,
    ...verdict,
  };
  const earned = Object.entries(EARNS).flatMap(([name, earns]) => (earns(receipt) ? [name] : []));
  const text = `${JSON.stringify(receipt, null, 2)}\n`;
  await Promise.all(['check', ...earned].map((name) => writeFileAtomic(receiptFile(name), text, 0o600)));
}

function rung(tier: Rung['tier'], name: string, isEarned: boolean, evidence: string, command: string): Rung {
  return {
    tier,
    name,
    status: isEarned ? 'WITNESSED' : 'PENDING',
    evidence,
    command: isEarned ? null : command,
  };
}

function mechanismRung(): Rung {
  const run = tunnelReceipt.safeParse(readOwnFile(receiptFile('tunnel'))).data;
  const isEarned =
    run?.ok === true && run.failed === 0 && run.passed > 0 && run.trvs_version === trvsVersion();
  const evidence = run
    ? `the tunnel: ${run.passed} passed, ${run.failed} failed with trvs ${run.trvs_version} at ${run.observed_at}`
    : 'no receipt';
  return rung(1, 'mechanism', isEarned, evidence, 'trvs tunnel run');
}

function checkRung(tier: Rung['tier'], name: keyof typeof EARNS, command: string): Rung {
  const check = checkReceipt.safeParse(readOwnFile(receiptFile(name))).data;
  if (!check || !EARNS[name](check)) return rung(tier, name, false, 'no receipt', command);
  const evidence = `${check.server} green, auth=${check.auth}, with trvs ${check.trvs_version} at ${check.observed_at}`;
  return rung(tier, name, true, evidence, command);
}

/** What has been witnessed, from saved receipts alone. */
export function readLadder(): Rung[] {
  return [
    mechanismRung(),
    checkRung(2, 'interoperability', 'trvs mcp check --independent SERVER'),
    checkRung(3, 'vendor', 'trvs mcp login https://HOST/mcp && trvs mcp check https://HOST/mcp'),
  ];
}
