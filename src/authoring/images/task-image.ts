// From `image` in trvs.yaml to what a task seals of it. It is remembered, so `pack` need not fetch the image again.
import fs from 'node:fs';
import { LRUCache } from 'lru-cache';
import { Memo } from '../../core/memo.js';
import { ImageCache } from '../../execution/images/cache.js';
import type { ImageRoot } from '../../execution/images/root.js';
import { patchId } from '../../scoring/receipt.js';
import { imageFolder } from '../../task/document.js';
import { visibleTrees } from '../../task/task.js';
import { SYSTEM_PATH } from '../../toolchain/host/installation.js';
import { parseReference } from '../../toolchain/image/reference.js';
import { pinImage, readImage } from '../../toolchain/image/sources.js';
import type { ImageAddress, MountedImage } from '../../toolchain/toolchain.js';
import { isWithin, WORKSPACE } from '../../tree/files.js';
import { applyPatch } from '../../tree/patch/apply.js';
import { NO_FILES } from '../../tree/snapshot.js';
import { recall, remember } from '../memos.js';
import type { SourceTask } from '../source-schema.js';
import { invalidTask, type TaskSpec } from '../spec.js';
import { type Answer, GiveawayFinder } from './giveaways.js';
import { captureVariables } from './variables.js';

const HOME = '/root';
const finders = new LRUCache<string, GiveawayFinder>({ max: 4 });

async function once<Value extends object>(inputs: unknown[], work: () => Promise<Value>): Promise<Value> {
  const memo = new Memo('image', inputs);
  const known = recall<Value>(memo)?.value;
  if (known) return known;
  const value = await work();
  await remember(memo, value, NO_FILES);
  return value;
}

/** The workspace covers what the image has in its place. */
function finderOutside({ digest, workdir }: MountedImage, root: ImageRoot): GiveawayFinder {
  const key = root.folder.home + digest + workdir;
  const outside = (): Map<string, number> =>
    new Map([...root.listing()].filter(([path]) => !isWithin(path, workdir)));
  const finder =
    finders.get(key) ??
    new GiveawayFinder(outside(), workdir, (path) => fs.readFileSync(root.folder.content + path));
  finders.set(key, finder);
  return finder;
}

function answerOf({ trees: { subject, hidden }, solution }: TaskSpec): Answer {
  const outcome = applyPatch(solution, subject);
  return {
    subject,
    solution: outcome.applied ? outcome.changes : [],
    hidden: NO_FILES.changesTo(hidden ?? NO_FILES),
  };
}

/** Reads the images that one source names. A tag is looked up once, so all of its tasks get the same image. */
export class TaskImages {
  private readonly pins = new Map<string, Promise<ImageAddress>>();
  private readonly variables = new Map<string, Promise<MountedImage['env']>>();

  constructor(private readonly folder: string) {}

  pin(reference: string, base = this.folder): Promise<ImageAddress> {
    const pinned = this.pins.get(base + reference) ?? pinImage(parseReference(reference, base));
    this.pins.set(base + reference, pinned);
    return pinned;
  }

  /** The spec, with its image if the task names one. */
  async addTo(spec: TaskSpec, task: SourceTask): Promise<TaskSpec> {
    if (task.image === undefined) return spec;
    const address = await this.pin(task.image);
    const { subject, hidden } = spec.trees;
    const { workdir = null, activate = null, writable } = task;
    const inputs = [
      address.digest,
      workdir,
      activate,
      writable,
      subject.id,
      hidden?.id ?? null,
      patchId(spec.solution),
    ];
    const found = await once([...inputs, spec.allowsLeak, 'budget' in spec.statement], () =>
      this.inspect(address, task, spec),
    );
    return { ...spec, image: { ...found, ...address } };
  }

  private async inspect(
    address: ImageAddress,
    task: SourceTask,
    spec: TaskSpec,
  ): Promise<Omit<MountedImage, keyof ImageAddress>> {
    const [documents, root] = [await readImage(address), await ImageCache.current.rootOf(address)];
    const real = (field: string, given: string): string => {
      const folder = imageFolder.safeParse(root.realPath(given) ?? given);
      if (folder.success) return folder.data;
      throw invalidTask(task, field, `${given} cannot be used: ${folder.error.issues[0]?.message}`);
    };
    const own = documents.workdir?.replace(/\/+$/, '');
    const workdir = real('workdir', task.workdir ?? (own && own !== HOME ? own : WORKSPACE));
    const env = { HOME, ...documents.env };
    const home = imageFolder.safeParse(root.realPath(env.HOME)).data ?? [];
    const writable = [
      ...new Set([home, ...task.writable.map((folder) => real('writable', folder))].flat()),
    ].filter((folder) => !isWithin(folder, workdir));
    const absent = writable.find((folder) => root.kindAt(folder) !== 'folder');
    if (absent) throw invalidTask(task, 'writable', `the image has no folder ${absent}`);
    const plain = { ...address, workdir, env, writable, hidden: [] };
    const captured = await this.variablesOf(plain, root, task, spec);
    if (spec.statement.budget && !root.hasProgram('bash', captured.PATH?.split(':') ?? SYSTEM_PATH))
      throw invalidTask(task, 'image', 'an interactive task needs bash in its image');
    const hidden = finderOutside(plain, root).find(answerOf(spec), !spec.allowsLeak);
    return { workdir, env: captured, writable, hidden };
  }

  private variablesOf(
    image: MountedImage,
    root: ImageRoot,
    { activate }: SourceTask,
    { trees }: TaskSpec,
  ): Promise<MountedImage['env']> {
    const inputs = [image.digest, image.workdir, activate ?? null];
    const capture = (): Promise<MountedImage['env']> =>
      captureVariables(image, root, visibleTrees(trees), activate);
    const variables = this.variables.get(inputs.join()) ?? once(inputs, capture);
    this.variables.set(inputs.join(), variables);
    return variables;
  }
}
