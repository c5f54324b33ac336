// A project whose toolchain is an image.
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { parseReference, spellReference } from '../../toolchain/image/reference.js';
import { ImageCheckout } from '../images/checkout.js';
import type { TaskImages } from '../images/task-image.js';
import { readDependencies } from './dependencies.js';
import { type ClonedProject, inspectProject, type ProjectImage, type ProjectOptions } from './project.js';
import type { Repository } from './repository.js';

/** The source that the project's tasks go to. */
interface Home {
  images: TaskImages;
  source: { folder: string };
}

export async function projectImage(
  given: string,
  { images, source }: Home,
  workdir?: string,
  usual?: string[],
): Promise<ProjectImage> {
  const { folder, ...named } = parseReference(given, '.');
  const address = await images.pin(given, '.');
  const checkout = await ImageCheckout.open(address, workdir, usual);
  const relative = folder && (path.relative(source.folder, folder) || '.');
  const reference = spellReference({ ...named, folder: relative, digest: address.digest });
  return { reference, workdir: checkout.workdir ?? workdir, checkout };
}

/** A clone's project, on the image that the options name or else on this host. */
export async function projectOfClone(
  repository: Repository,
  options: ProjectOptions,
  home: Home,
): Promise<ClonedProject> {
  if (options.image === undefined) {
    if (options.workdir === undefined && options.activate === undefined)
      return inspectProject(repository, options);
    throw new TrvsError('USAGE_INVALID', '--workdir and --activate need --image.');
  }
  if (options.toolchain) throw new TrvsError('USAGE_INVALID', 'Give either --image or --toolchain.');
  const image = { ...(await projectImage(options.image, home, options.workdir)), activate: options.activate };
  const named = readDependencies(
    repository,
    (options.dependencies ?? []).map((one) => path.resolve(repository.folder, one)),
  );
  const dependencies = [
    ...image.checkout.dependencies.filter(({ at }) => !named.some((one) => one.at === at)),
    ...named,
  ];
  return {
    name: repository.name,
    repository,
    run: options.command,
    env: options.env ?? {},
    toolchain: [],
    dependencies,
    image,
  };
}
