// The documents of an image, in the OCI's formats or Docker's. Each is checked against its digest before it is read.
import * as z from 'zod';
import { describeIssue } from '../../core/documents.js';
import { messageOf, TrvsError } from '../../core/errors.js';
import { sha256 } from '../../core/ids.js';
import { MiB } from '../../core/sizes.js';
import { DIGEST_PATTERN } from '../../task/document.js';

export const MAX_DOCUMENT_BYTES = 16 * MiB;
const MAX_LAYERS = 1000;
const ARCHITECTURES: Record<string, string> = { x64: 'amd64', ia32: '386', ppc64: 'ppc64le' };
export const ARCHITECTURE = ARCHITECTURES[process.arch] ?? process.arch;

const platformSchema = z.object({ os: z.string().optional(), architecture: z.string().optional() });
const blobSchema = z.object({ digest: z.string().regex(DIGEST_PATTERN), size: z.int().min(0) });

export const indexSchema = z.object({
  manifests: z.array(
    blobSchema.extend({
      platform: platformSchema.optional(),
      annotations: z.record(z.string(), z.string()).optional(),
    }),
  ),
});

export const manifestSchema = z.object({
  mediaType: z.string().default('application/vnd.oci.image.manifest.v1+json'),
  config: blobSchema,
  layers: z.array(blobSchema.extend({ urls: z.array(z.string()).optional() })).max(MAX_LAYERS),
});

export const configSchema = platformSchema.extend({
  config: z.object({ Env: z.array(z.string()).nullish(), WorkingDir: z.string().nullish() }).nullish(),
});

export type Blob = z.infer<typeof blobSchema>;
export type Manifest = z.infer<typeof manifestSchema>;

export function digestOf(bytes: Buffer): string {
  return `sha256:${sha256(bytes)}`;
}

export function hexOf(digest: string): string {
  return digest.slice('sha256:'.length);
}

export function changedBlob(digest: string, where: string): TrvsError {
  const message = `The blob ${digest} in ${where} does not match its digest. Copy the image there again.`;
  return new TrvsError('IMAGE_DAMAGED', message, { digest });
}

export function checked(bytes: Buffer, digest: string, where: string): Buffer {
  if (digestOf(bytes) !== digest) throw changedBlob(digest, where);
  return bytes;
}

export function parseImageDocument<T>(bytes: Buffer, schema: z.ZodType<T>, name: string): T {
  try {
    return schema.parse(JSON.parse(bytes.toString()));
  } catch (error) {
    const problem =
      error instanceof z.ZodError ? error.issues.slice(0, 1).map(describeIssue) : messageOf(error);
    throw new TrvsError('IMAGE_INVALID', `${name} is no document of an OCI or Docker image: ${problem}.`);
  }
}

export function runsHere({
  os = 'linux',
  architecture = ARCHITECTURE,
}: z.infer<typeof platformSchema> = {}): boolean {
  return os === 'linux' && architecture === ARCHITECTURE;
}
