import type { Blob, Manifest } from './manifest.js';

/** What a place is asked for the layers of one image. */
export interface LayerRequest {
  digest: string;
  manifest: Manifest;
  wanted: Blob[];
  /** For a place that has to download them. What it leaves there is found again by the next request. */
  scratch(): Promise<string>;
}

/** Somewhere to get images from. Nothing that it gives is trusted. It throws IMAGE_UNAVAILABLE for what it lacks. */
export interface ImagePlace {
  readonly name: string;
  /** Whether it may have the image, as far as can be said with no network. */
  mayHave(digest: string): boolean;
  tagged(tag: string | undefined): Promise<Buffer>;
  manifest(digest: string): Promise<Buffer>;
  config(digest: string, manifest: Manifest): Promise<Buffer>;
  /** Gives the OCI folder that holds them. */
  layers(request: LayerRequest): Promise<string>;
}

export type PullListener = (image: string) => (bytes: number, total: number) => void;

let listener: PullListener | undefined;

/** Any command may come to need an image, so the process has one listener. */
export function followPulls(given: PullListener): void {
  listener = given;
}

export function pullProgress(image: string): ReturnType<PullListener> {
  return listener?.(image) ?? (() => {});
}
