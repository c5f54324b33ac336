import { TrvsError } from '../core/errors.js';
import { MiB } from '../core/sizes.js';

const MAX_WAITING_BYTES = 512 * MiB;

/** Counts the work that was accepted and is not done, so as to bound it and to wait for it. */
export class Workload {
  count = 0;
  draining = false;
  private bytes = 0;
  private onEmpty?: () => void;

  constructor(private readonly capacity: number) {}

  assertServing(): void {
    if (this.draining)
      throw new TrvsError('SERVE_DRAINING', 'The server is shutting down. Nothing was spent; try again.');
  }

  /** Starts `work`, or throws before anything is spent. */
  accept<T>(bytes: number, work: () => Promise<T>): Promise<T> {
    this.assertServing();
    if (this.count >= this.capacity || this.bytes + bytes > MAX_WAITING_BYTES) {
      throw new TrvsError(
        'ORS_OVERLOADED',
        `The queue is full, with ${this.count} calls. Nothing was spent; send the same request again later.`,
      );
    }
    this.count++;
    this.bytes += bytes;
    return work().finally(() => {
      this.bytes -= bytes;
      if (--this.count === 0) this.onEmpty?.();
    });
  }

  async drain(): Promise<void> {
    this.draining = true;
    if (this.count === 0) return;
    await new Promise<void>((resolve) => {
      this.onEmpty = resolve;
    });
  }
}
