import fs from 'node:fs';
import path from 'node:path';
import PQueue from 'p-queue';
import type { Draft } from '../authoring/draft.js';
import type { Source } from '../authoring/source.js';
import { SUBSTRATE_PROFILES } from '../authoring/source-schema.js';
import { flush, renameDurably, withStaging } from '../core/atomic.js';
import { checksumOf, renderDocument, withId } from '../core/documents.js';
import { TrvsError } from '../core/errors.js';
import { sha256 } from '../core/ids.js';
import { Remembered } from '../core/memo.js';
import { masksFor } from '../execution/bubblewrap/layout.js';
import type { SandboxKind } from '../execution/workspace.js';
import { patchId } from '../scoring/receipt.js';
import { surroundingsOf } from '../toolchain/host/surroundings.js';
import {
  BUNDLE_FILE,
  type Bundle,
  INVENTORY_FILE,
  type Inventory,
  LAYER_FOLDER,
  layerMember,
  solutionMember,
  taskMember,
} from './format.js';

function bundleOf(source: Source, proven: Draft[]): Bundle {
  const splits = new Map<string, string[]>();
  for (const draft of proven) {
    for (const split of new Set(['all', ...draft.source.splits]))
      splits
        .set(split, splits.get(split) ?? [])
        .get(split)
        ?.push(draft.task.id);
  }
  return withId('bundle', {
    bundle_version: 'traaviis.bundle.v1' as const,
    name: source.name,
    description: source.description ?? null,
    environment: withId('env', {
      env_version: 'traaviis.environment.v1' as const,
      substrate_profile: SUBSTRATE_PROFILES[source.mode],
      splits: Object.fromEntries([...splits].map(([split, ids]) => [split, ids.sort()])),
    }),
    tasks: proven.map((draft) => ({
      name: draft.source.name,
      description: draft.source.description ?? null,
      task_id: draft.task.id,
      solution: patchId(draft.solution),
      solution_finding: draft.finding,
    })),
  });
}

function inventoryOf(proven: Draft[], files: Inventory['files'], sandbox: SandboxKind): Inventory {
  const toolchains = new Map<string, Inventory['toolchains'][number]>();
  for (const { task } of proven) {
    const { programs, hints, facts } = task.toolchain();
    const key = JSON.stringify([programs, hints]);
    toolchains
      .set(
        key,
        toolchains.get(key) ?? {
          programs,
          hints,
          facts,
          surroundings: surroundingsOf(task.toolchain()),
          tasks: [],
        },
      )
      .get(key)
      ?.tasks.push(task.id);
  }
  const mounts = [...new Set(proven.flatMap(({ task }) => task.toolchain().mounts))];
  const secrets = [...new Set(proven.flatMap((draft) => draft.secrets))];
  const body = {
    inventory_version: 'traaviis.inventory.v1' as const,
    files,
    sandbox,
    toolchains: [...toolchains.values()],
    out_of_sight: secrets.filter((secret) => masksFor(mounts, [secret]).length > 0),
  };
  return { ...body, checksum: checksumOf(body) };
}

/** Completes a staged package whose layers are in place. `archiveDigests` has every layer that was stored. */
export async function writePackage(
  staged: string,
  source: Source,
  proven: Draft[],
  archiveDigests: Map<string, string>,
  sandbox: SandboxKind,
): Promise<Bundle> {
  const files: Inventory['files'] = {};
  const write = (name: string, content: string | Buffer): void => {
    fs.mkdirSync(path.dirname(path.join(staged, name)), { recursive: true });
    fs.writeFileSync(path.join(staged, name), content);
    files[name] = sha256(content);
  };
  const used = new Set(proven.flatMap(({ task }) => task.layers.map(({ id }) => id)));
  for (const [id, digest] of archiveDigests) {
    if (used.has(id)) files[layerMember(id)] = digest;
    else fs.rmSync(path.join(staged, layerMember(id)));
  }
  for (const { task, solution } of proven) {
    write(taskMember(task.id), renderDocument(task.document));
    write(solutionMember(patchId(solution)), solution);
  }
  const bundle = bundleOf(source, proven);
  write(BUNDLE_FILE, renderDocument(bundle));
  const inventory = inventoryOf(proven, { ...files }, sandbox);
  write(INVENTORY_FILE, renderDocument(inventory));

  const names = [...Object.keys(files), ...new Set(Object.keys(files).map((name) => path.dirname(name)))];
  await new PQueue({ concurrency: 8 }).addAll(names.map((name) => () => flush(path.join(staged, name))));
  await new Remembered('package', inventory.checksum).write();
  return bundle;
}

/** Packing may replace a package or an empty folder, and never anything else. */
export function assertReplaceable(target: string): void {
  if (!fs.existsSync(target)) return;
  const own = new Set([BUNDLE_FILE, INVENTORY_FILE, LAYER_FOLDER, 'tasks', 'solutions']);
  const names = fs.statSync(target).isDirectory() ? fs.readdirSync(target) : [target];
  if (names.length === 0 || (names.includes(INVENTORY_FILE) && names.every((name) => own.has(name)))) return;
  throw new TrvsError(
    'PACKAGE_TARGET_IN_USE',
    `${target} holds something other than a package. Name a new folder.`,
    { folder: target },
  );
}

export function installPackage(staged: string, target: string): Promise<void> {
  return withStaging(target, async (aside) => {
    assertReplaceable(target);
    if (fs.existsSync(target)) fs.renameSync(target, aside);
    await renameDurably(staged, target);
  });
}
