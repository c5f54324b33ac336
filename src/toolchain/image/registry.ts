// A registry, by way of skopeo, which knows the user's logins, certificates and policy.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import lockfile from 'proper-lockfile';
import { codeOf, TrvsError } from '../../core/errors.js';
import { MiB } from '../../core/sizes.js';
import { printableLine } from '../../core/text.js';
import { entriesOf } from '../../tree/folder.js';
import { findProgram, pathFolders } from '../host/programs.js';
import { BLOB_FOLDER, blobFile } from './folder.js';
import { type Blob, MAX_DOCUMENT_BYTES } from './manifest.js';
import { type ImagePlace, type LayerRequest, pullProgress } from './place.js';

export const GET_SKOPEO =
  'Install it to pull images from a registry: sudo apt-get install skopeo, sudo dnf install skopeo, or from conda-forge.';
/** As for Docker, such a registry need not speak TLS. */
const ON_LOOPBACK = /^(?:localhost|127(?:\.\d+){3})(?::\d+)?\//;
const LOOK_MS = 200;
const SILENCE_MS = 300_000;
const REFUSED = /unauthorized|authentication required|resource is denied|invalid username/i;

/** skopeo logs it as a quoted string. */
function lastMessageIn(stderr: Buffer): string {
  const last = stderr.toString().trim().split('\n').at(-1) ?? '';
  const quoted = /msg="(.*)"/.exec(last)?.[1];
  return quoted?.replaceAll('\\"', '"').replaceAll('\\n', ' ').trim() ?? last;
}

function failureOf(said: string): TrvsError {
  const code = /digest did not match/i.test(said) ? 'IMAGE_DAMAGED' : 'IMAGE_UNAVAILABLE';
  const advice = REFUSED.test(said) ? ' If the name is right, log in with skopeo login or docker login.' : '';
  return new TrvsError(code, `skopeo failed: ${printableLine(said.slice(0, 1000))}.${advice}`);
}

function skopeo(words: string[], signal: AbortSignal): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const options = { encoding: 'buffer' as const, maxBuffer: MAX_DOCUMENT_BYTES, signal };
    const stop = (): void => void child.kill();
    const child = execFile('skopeo', words, options, (error, stdout, stderr) => {
      process.off('exit', stop);
      if (!error) return resolve(stdout);
      if (codeOf(error) === 'ENOENT')
        return reject(new TrvsError('IMAGE_UNAVAILABLE', `skopeo is not on PATH. ${GET_SKOPEO}`));
      reject(failureOf(signal.aborted ? String(signal.reason) : lastMessageIn(stderr)));
    });
    process.on('exit', stop);
  });
}

/** Blobs that are whole, and those that skopeo is still writing. */
function bytesPulled(folder: string, wanted: Blob[]): number {
  const files = [
    ...entriesOf(folder).flatMap((entry) => (entry.isFile() ? `${folder}/${entry.name}` : [])),
    ...wanted.map(({ digest }) => blobFile(folder, digest)),
  ];
  return files.reduce((sum, file) => sum + (fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);
}

/** Clears what a cut pull left half done. skopeo skips a blob that is there, so an empty file stands in for each that is not wanted. */
function prepare(folder: string, layers: Blob[], wanted: Blob[]): void {
  for (const entry of entriesOf(folder)) if (entry.isFile()) fs.rmSync(`${folder}/${entry.name}`);
  fs.mkdirSync(`${folder}/${BLOB_FOLDER}`, { recursive: true });
  for (const { digest } of layers) {
    const file = blobFile(folder, digest);
    const size = fs.statSync(file, { throwIfNoEntry: false })?.size;
    if (!wanted.some((one) => one.digest === digest)) fs.appendFileSync(file, '');
    else if (size === 0) fs.rmSync(file);
  }
}

export class Registry implements ImagePlace {
  constructor(readonly name: string) {}

  mayHave(): boolean {
    return findProgram('skopeo', pathFolders()) !== undefined;
  }

  tagged(tag = 'latest'): Promise<Buffer> {
    return this.inspect(`:${tag}`);
  }

  manifest(digest: string): Promise<Buffer> {
    return this.inspect(`@${digest}`);
  }

  config(digest: string): Promise<Buffer> {
    return this.inspect(`@${digest}`, '--config');
  }

  async layers({ digest, manifest, wanted, scratch }: LayerRequest): Promise<string> {
    if (manifest.layers.some(({ urls }) => urls?.length))
      throw new TrvsError('IMAGE_INVALID', `${this.name} keeps a layer at an address of its own choosing.`);
    const folder = await scratch();
    const retries = { forever: true, factor: 1, minTimeout: LOOK_MS };
    const release = await lockfile.lock(folder, { retries, onCompromised: () => {} });
    try {
      prepare(folder, manifest.layers, wanted);
      await this.copy(digest, folder, wanted);
      return folder;
    } finally {
      await release().catch(() => {});
    }
  }

  private async copy(digest: string, folder: string, wanted: Blob[]): Promise<void> {
    const total = wanted.reduce((sum, { size }) => sum + size, 0);
    const [progress, stopper] = [pullProgress(this.name), new AbortController()];
    let last = { bytes: 0, at: Date.now() };
    const watch = setInterval(() => {
      const bytes = bytesPulled(folder, wanted);
      if (bytes !== last.bytes) last = { bytes, at: Date.now() };
      if (bytes > 2 * total + 64 * MiB) stopper.abort('the registry sends more than the manifest says');
      else if (Date.now() - last.at > SILENCE_MS) stopper.abort('the registry has gone silent');
      else if (bytes < total) progress(bytes, total);
    }, LOOK_MS);
    const options = [
      '--quiet',
      '--retry-times=2',
      '--remove-signatures',
      '--dest-oci-accept-uncompressed-layers',
    ];
    const tls = ON_LOOPBACK.test(this.name) ? ['--src-tls-verify=false'] : [];
    try {
      await skopeo(
        ['copy', ...options, ...tls, `docker://${this.name}@${digest}`, `oci:${folder}:pulled`],
        stopper.signal,
      );
      progress(total, total);
    } finally {
      clearInterval(watch);
    }
  }

  private inspect(ending: string, ...options: string[]): Promise<Buffer> {
    const tls = ON_LOOPBACK.test(this.name) ? ['--tls-verify=false'] : [];
    const words = ['inspect', '--raw', ...options, ...tls, `docker://${this.name}${ending}`];
    return skopeo(words, AbortSignal.timeout(SILENCE_MS));
  }
}
