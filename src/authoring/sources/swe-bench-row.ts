// One row of SWE-bench, SWE-Gym or SWE-rebench: its fields, its fix, its command and its published image.
import * as z from 'zod';
import {
  adaptCommand,
  commandOfRepository,
  filesOfIds,
  isOfSweGym,
  modulesOfIds,
  type RowCommand,
} from '../../ecosystems/python/datasets.js';
import { stackTrees } from '../../tree/files.js';
import { Snapshot } from '../../tree/snapshot.js';
import type { Fix } from '../importing/fix.js';
import type { CommitTree } from '../importing/git-tree.js';
import { commandOfConfig, commandOfScript } from './row-command.js';
import { changesOf, jsonField, rowSchema, rowText } from './rows.js';

const optionalText = z.string().nullish().catch(undefined);

export const sweBenchRowSchema = rowSchema.extend({
  base_commit: rowText.trim(),
  test_patch: rowText,
  image: optionalText,
  docker_image: optionalText,
  image_name: optionalText,
  eval_script: optionalText,
  eval_type: optionalText,
  install_config: jsonField(
    z.object({
      test_cmd: z.union([z.string().min(1), z.array(z.string()).min(1)]),
      env_vars: z.record(z.string(), z.string().nullable()).nullish().catch(undefined),
    }),
  ),
});

export type SweBenchRow = z.infer<typeof sweBenchRowSchema>;

/** Registries allow no `__`, so each data set spells that in a way of its own. */
export function publishedImage(row: SweBenchRow): string {
  const named = (owner: string, separator: string): string =>
    `${owner}/sweb.eval.x86_64.${row.instance_id.toLowerCase().replaceAll('__', separator)}:latest`;
  const own = row.image || row.docker_image || row.image_name;
  if (own) return own;
  if (row.install_config) return named('swerebench', '_1776_');
  return isOfSweGym(row.repo) ? named('xingyaoww', '_s_') : named('swebench', '_1776_');
}

export function commandOfRow(row: SweBenchRow, { testFiles = [] }: Pick<Fix, 'testFiles'>): RowCommand {
  const scripted = row.eval_script ? commandOfScript(row.eval_script) : undefined;
  if (scripted) return adaptCommand(scripted);
  if (!row.install_config) return commandOfRepository(row.repo, [...row.FAIL_TO_PASS, ...row.PASS_TO_PASS]);
  const { run, env } = commandOfConfig(row.install_config.test_cmd, testFiles);
  // In a Parquet file, each row has every other row's variables too, as nulls.
  const given = Object.entries(row.install_config.env_vars ?? {}).filter(([, value]) => value !== null);
  return adaptCommand({ run, env: { ...(Object.fromEntries(given) as Record<string, string>), ...env } });
}

export function fixOfRow(row: SweBenchRow, base: CommitTree, baseName: string): Fix {
  const tests = row.test_patch.trim() === '' ? [] : changesOf(row, 'test_patch', base.tree, baseName);
  const hidden = Snapshot.writtenBy(tests);
  const [ids, tree] = [[...row.FAIL_TO_PASS, ...row.PASS_TO_PASS], stackTrees([hidden, base.tree])];
  const testFiles = filesOfIds(ids, tree);
  return {
    name: row.instance_id,
    objective: row.problem_statement,
    description: `From ${row.repo} at ${row.base_commit}.`,
    base,
    tests,
    solution: changesOf(row, 'patch', base.tree, baseName),
    testFiles: testFiles.length > 0 ? testFiles : undefined,
    testModules: modulesOfIds(ids, [...hidden.paths()], tree),
    lists: {
      failToPass: row.FAIL_TO_PASS,
      passToPass: row.eval_type === 'fail_only' ? [] : row.PASS_TO_PASS,
    },
  };
}
