// How people name an image: `oci:FOLDER[:TAG]` or `[HOST/]NAME[:TAG]`, either of which may end in `@DIGEST`.
import path from 'node:path';
import { TrvsError } from '../../core/errors.js';
import { DIGEST_PATTERN, IMAGE_NAME_PATTERN } from '../../task/document.js';

export interface Reference {
  /** An OCI folder, or else the `name` of a registry's repository. */
  folder?: string;
  name?: string;
  tag?: string;
  digest?: string;
}

/** A relative folder starts at `base`. */
export function parseReference(text: string, base: string): Reference {
  const [, rest = text, digest] = /^(.*)@(\w+:\w*)$/s.exec(text) ?? [];
  const [, folder, folderTag] = /^oci:([^:]+)(?::(.+))?$/s.exec(rest) ?? [];
  const [, name = '', tag] = /^(?:docker:\/\/)?(.*?)(?::(\w[\w.-]{0,127}))?$/s.exec(rest) ?? [];
  if (!digest || DIGEST_PATTERN.test(digest)) {
    if (folder) return { folder: path.resolve(base, folder), tag: folderTag, digest };
    if (IMAGE_NAME_PATTERN.test(name) && name !== 'oci') return { name, tag, digest };
  }
  const forms = 'oci:FOLDER:TAG, or a name in lower case such as team/app:1.0; either may end in @sha256:…';
  throw new TrvsError('IMAGE_INVALID', `"${text}" names no image. Write ${forms}.`, { image: text });
}

export function spellReference({ folder, name, tag, digest }: Reference): string {
  return `${folder ? `oci:${folder}` : name}${tag ? `:${tag}` : ''}${digest ? `@${digest}` : ''}`;
}

/** The same repository on a mirror, which takes the place of any host. */
export function mirroredName(name: string, mirror: string): string {
  return `${mirror.replace(/\/+$/, '')}/${name.replace(/^(?:[^/]*[.:][^/]*|localhost)\//, '')}`;
}
