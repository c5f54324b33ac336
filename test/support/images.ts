// Small images, made of this host's own programs.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import zlib from 'node:zlib';
import { Header, Pax } from 'tar';
import { sha256 } from '../../src/core/ids.js';
import { ARCHITECTURE } from '../../src/toolchain/image/manifest.js';

const OCI = 'application/vnd.oci.image';
const PROGRAMS = 'sh bash env cat ls grep head mkdir chmod realpath base64 id stat sleep getent'.split(' ');

/** From `[path, content]`. Content is text, null for a folder, or the fields of a header, with `body`. */
export function tarOf(entries) {
  const blocks = (Array.isArray(entries) ? entries : Object.entries(entries)).flatMap(([name, content]) => {
    const given =
      content === null ? { type: 'Directory' } : typeof content === 'string' ? { body: content } : content;
    const body = Buffer.from(given.body ?? '');
    const fields = {
      path: name,
      type: 'File',
      mode: 0o644,
      size: body.length,
      mtime: new Date(1e12),
      ...given,
    };
    const header = new Header(fields);
    const long = header.encode() ? [new Pax(fields).encode()] : [];
    return [...long, header.block, body, Buffer.alloc(-body.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

export const symlink = (linkpath) => ({ type: 'SymbolicLink', linkpath });

function hostFile(file) {
  const { mode, mtime } = fs.statSync(file);
  return { body: fs.readFileSync(file), mode: mode & 0o777, mtime };
}

function withLibraries(programs) {
  const listed = execFileSync('ldd', programs, { encoding: 'utf8' });
  const libraries = new Set(listed.match(/(?<=\s)\/\S+(?= \(0x)/g));
  return [...programs, ...libraries].map((file) => [file.slice(1), hostFile(file)]);
}

/** A shell and some tools. As in Debian, /bin is a link. */
export function systemLayer() {
  return tarOf([['bin', symlink('usr/bin')], ...withLibraries(PROGRAMS.map((name) => `/usr/bin/${name}`))]);
}

/** The system's Python, where the data sets' images have theirs. */
export function pythonLayer() {
  const python = fs.realpathSync('/usr/bin/python3');
  const [library, prefix] = [`/usr/lib/${path.basename(python)}`, 'opt/miniconda3/envs/testbed'];
  const files = fs
    .readdirSync(library, { recursive: true })
    .filter(
      (name) => /\.(py|pyc|so)$/.test(name) && !/^(test|config-|lib2to3|idlelib|sitecustomize)/.test(name),
    )
    .map((name) => [`${prefix}/lib/${path.basename(python)}/${name}`, hostFile(`${library}/${name}`)]);
  const activate = `conda() { export PATH=/opt/miniconda3/envs/$2/bin:$PATH CONDA_DEFAULT_ENV=$2; }\n`;
  const [[, program], ...libraries] = withLibraries([python]);
  return tarOf([
    [`${prefix}/bin/python`, program],
    ['opt/miniconda3/bin/activate', activate],
    ...libraries,
    ...files,
  ]);
}

/** A valid frame that compresses nothing, since Node 20 cannot write zstd. */
export function zstdOf(bytes) {
  const parts = [Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x58])];
  for (let at = 0; at < bytes.length; at += 65_536) {
    const [block, header] = [bytes.subarray(at, at + 65_536), Buffer.alloc(3)];
    header.writeUIntLE((block.length << 3) | Number(at + 65_536 >= bytes.length), 0, 3);
    parts.push(header, block);
  }
  return Buffer.concat(parts);
}

export const gzipOf = (bytes) => zlib.gzipSync(bytes, { level: 1 });

export const blobFile = (folder, digest) => `${folder}/blobs/sha256/${digest.slice(7)}`;

export function putBlob(folder, mediaType, content) {
  const bytes = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
  const digest = `sha256:${sha256(bytes)}`;
  fs.mkdirSync(`${folder}/blobs/sha256`, { recursive: true });
  fs.writeFileSync(blobFile(folder, digest), bytes);
  return { mediaType, digest, size: bytes.length };
}

export function putTag(folder, tag, blob) {
  const file = `${folder}/index.json`;
  const { manifests } = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, 'utf8')) : { manifests: [] };
  const annotations = { 'org.opencontainers.image.ref.name': tag };
  fs.writeFileSync(
    file,
    JSON.stringify({ schemaVersion: 2, manifests: [{ ...blob, annotations }, ...manifests] }),
  );
}

/** Adds an image to an OCI folder. A layer is an archive, or what `tarOf` takes. */
export function putImage(folder, tag, archives, config = {}, architecture = ARCHITECTURE) {
  const layers = archives.map((layer) => {
    const bytes = Buffer.isBuffer(layer) ? layer : gzipOf(tarOf(layer));
    return putBlob(folder, `${OCI}.layer.v1.tar${{ 31: '+gzip', 40: '+zstd' }[bytes[0]] ?? ''}`, bytes);
  });
  const rootfs = { type: 'layers', diff_ids: layers.map(({ digest }) => digest) };
  const settings = { os: 'linux', architecture, config: { Env: ['PATH=/usr/bin'], ...config }, rootfs };
  const mediaType = `${OCI}.manifest.v1+json`;
  const document = {
    schemaVersion: 2,
    mediaType,
    config: putBlob(folder, `${OCI}.config.v1+json`, settings),
    layers,
  };
  const manifest = putBlob(folder, mediaType, document);
  putTag(folder, tag, manifest);
  return { manifest, layers, digest: manifest.digest, reference: `oci:${folder}:${tag}` };
}

/** A list of images for several processors, given as `{architecture: image}`. */
export function putList(folder, tag, images) {
  const manifests = Object.entries(images).map(([architecture, { manifest }]) => ({
    ...manifest,
    platform: { os: 'linux', architecture },
  }));
  const mediaType = `${OCI}.index.v1+json`;
  putTag(folder, tag, putBlob(folder, mediaType, { schemaVersion: 2, mediaType, manifests }));
}
