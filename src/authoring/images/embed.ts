// `pack --embed-images`: the package gets an OCI folder with every image that its tasks run on.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { ImageCache } from '../../execution/images/cache.js';
import {
  BLOB_FOLDER,
  blobFile,
  holdsBlob,
  INDEX_FILE,
  TAG_ANNOTATION,
} from '../../toolchain/image/folder.js';
import { type Blob, changedBlob, digestOf, hexOf } from '../../toolchain/image/manifest.js';
import { readImage } from '../../toolchain/image/sources.js';
import type { ImageAddress } from '../../toolchain/toolchain.js';

async function copyBlob(file: string, { digest, size }: Blob, place: string, folder: string): Promise<void> {
  const [copy, hash] = [`${folder}/copy`, createHash('sha256')];
  if (fs.statSync(file).size !== size) throw changedBlob(digest, place);
  await fs.promises.copyFile(file, copy, fs.constants.COPYFILE_FICLONE);
  for await (const chunk of fs.createReadStream(copy)) hash.update(chunk);
  if (hash.digest('hex') !== hexOf(digest)) throw changedBlob(digest, place);
  fs.chmodSync(copy, 0o644);
  fs.renameSync(copy, blobFile(folder, digest));
}

/** Gives the SHA-256 of each file that it wrote, by its path in `folder`. */
export async function embedImages(images: ImageAddress[], folder: string): Promise<Record<string, string>> {
  fs.mkdirSync(`${folder}/${BLOB_FOLDER}`, { recursive: true });
  const manifests: object[] = [];
  for (const address of new Map(images.map((image) => [image.digest, image])).values()) {
    const { manifest, bytes } = await readImage(address);
    for (const document of bytes) fs.writeFileSync(blobFile(folder, digestOf(document)), document);
    const pending = (): Blob[] => manifest.layers.filter((layer) => !holdsBlob(folder, layer));
    await ImageCache.current.withBlobs(address, manifest, pending, (...blob) => copyBlob(...blob, folder));
    const annotations = { [TAG_ANNOTATION]: hexOf(address.digest).slice(0, 12) };
    manifests.push({
      mediaType: manifest.mediaType,
      digest: address.digest,
      size: bytes[0]?.length,
      annotations,
    });
  }
  const files = fs.readdirSync(`${folder}/${BLOB_FOLDER}`).map((hex) => [`${BLOB_FOLDER}/${hex}`, hex]);
  const documents = {
    [INDEX_FILE]: { schemaVersion: 2, manifests },
    'oci-layout': { imageLayoutVersion: '1.0.0' },
  };
  for (const [name, document] of Object.entries(documents)) {
    const bytes = Buffer.from(JSON.stringify(document));
    fs.writeFileSync(`${folder}/${name}`, bytes);
    files.push([name, hexOf(digestOf(bytes))]);
  }
  return Object.fromEntries(files);
}
