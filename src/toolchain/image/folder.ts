// An OCI image layout: `index.json` names the tags, and `blobs/sha256` holds everything under its digest.
import fs from 'node:fs';
import { TrvsError } from '../../core/errors.js';
import { isFile } from '../../tree/folder.js';
import {
  type Blob,
  checked,
  hexOf,
  indexSchema,
  MAX_DOCUMENT_BYTES,
  type Manifest,
  parseImageDocument,
} from './manifest.js';
import type { ImagePlace, LayerRequest } from './place.js';

export const INDEX_FILE = 'index.json';
export const BLOB_FOLDER = 'blobs/sha256';
export const TAG_ANNOTATION = 'org.opencontainers.image.ref.name';
const MAX_TAGS_NAMED = 10;

export function blobFile(folder: string, digest: string): string {
  return `${folder}/${BLOB_FOLDER}/${hexOf(digest)}`;
}

export function holdsBlob(folder: string, { digest }: Pick<Blob, 'digest'>): boolean {
  return isFile(blobFile(folder, digest));
}

export class ImageFolder implements ImagePlace {
  constructor(readonly name: string) {}

  mayHave(digest: string): boolean {
    return holdsBlob(this.name, { digest });
  }

  async tagged(tag: string | undefined): Promise<Buffer> {
    const file = `${this.name}/${INDEX_FILE}`;
    const { manifests } = parseImageDocument(this.read(file), indexSchema, file);
    const tags = manifests.map(({ annotations }) => annotations?.[TAG_ANNOTATION]);
    const chosen = manifests[tag === undefined && tags.length === 1 ? 0 : tags.indexOf(tag ?? 'latest')];
    if (chosen) return checked(await this.manifest(chosen.digest), chosen.digest, this.name);
    const known = tags.filter(Boolean).slice(0, MAX_TAGS_NAMED).join(', ') || 'none';
    throw new TrvsError('IMAGE_UNAVAILABLE', `${this.name} has no tag ${tag ?? 'latest'} (it has ${known}).`);
  }

  async manifest(digest: string): Promise<Buffer> {
    return this.read(blobFile(this.name, digest));
  }

  config(_: string, { config }: Manifest): Promise<Buffer> {
    return this.manifest(config.digest);
  }

  async layers({ wanted }: LayerRequest): Promise<string> {
    const missing = wanted.find((blob) => !holdsBlob(this.name, blob));
    if (missing) throw new TrvsError('IMAGE_UNAVAILABLE', `${this.name} lacks the layer ${missing.digest}.`);
    return this.name;
  }

  private read(file: string): Buffer {
    if (!isFile(file)) throw new TrvsError('IMAGE_UNAVAILABLE', `There is no file ${file}.`);
    if (fs.statSync(file).size <= MAX_DOCUMENT_BYTES) return fs.readFileSync(file);
    throw new TrvsError('IMAGE_INVALID', `${file} is too large for a document of an image.`);
  }
}
