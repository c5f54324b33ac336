import * as z from 'zod';
import { NAME_PATTERN } from '../authoring/source-schema.js';
import { type IdKind, idPattern } from '../core/ids.js';
import { SANDBOX_KINDS } from '../execution/workspace.js';
import { findingSchema } from '../scoring/candidate.js';
import { layerFileName } from '../tree/layer.js';

export const BUNDLE_FILE = 'bundle.json';
export const INVENTORY_FILE = 'inventory.json';
export const LAYER_FOLDER = 'layers';

export const taskMember = (id: string): string => `tasks/${id}.json`;
export const solutionMember = (id: string): string => `solutions/${id}.diff`;
export const layerMember = (id: string): string => `${LAYER_FOLDER}/${layerFileName(id)}`;

const id = (kind: IdKind): z.ZodString => z.string().regex(idPattern(kind));
const name = z.string().regex(NAME_PATTERN);

export const bundleSchema = z.strictObject({
  bundle_version: z.literal('traaviis.bundle.v1'),
  bundle_id: id('bundle'),
  name,
  description: z.string().nullable(),
  environment: z.strictObject({
    env_version: z.literal('traaviis.environment.v1'),
    env_id: id('env'),
    substrate_profile: z.string(),
    /** Sorted task ids. The split `all` is always there. */
    splits: z.record(name, z.array(id('task'))),
  }),
  /** In the source's order. */
  tasks: z.array(
    z.strictObject({
      name,
      description: z.string().nullable(),
      task_id: id('task'),
      solution: id('patch'),
      solution_finding: findingSchema.nullable(),
    }),
  ),
});

/** Facts of the archives' bytes and of the packing host. No id names those, so this file has a checksum instead. */
export const inventorySchema = z.strictObject({
  inventory_version: z.literal('traaviis.inventory.v1'),
  /** The SHA-256 of every other file. */
  files: z.record(z.string(), z.string()),
  sandbox: z.enum(SANDBOX_KINDS),
  toolchains: z.array(
    z.strictObject({
      programs: z.array(z.string()),
      hints: z.array(z.string()),
      facts: z.record(z.string(), z.string()),
      surroundings: z.string(),
      tasks: z.array(id('task')),
    }),
  ),
  /** Source folders that lie under a toolchain folder, and so have to be masked. */
  out_of_sight: z.array(z.string()),
  checksum: z.string(),
});

export type Bundle = z.infer<typeof bundleSchema>;
export type TaskEntry = Bundle['tasks'][number];
export type Inventory = z.infer<typeof inventorySchema>;
