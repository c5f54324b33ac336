import { once } from 'node:events';
import type { Worker } from 'node:worker_threads';
import { codeOf } from '../../core/errors.js';
import { shippedPath } from '../../core/locations.js';
import { MiB } from '../../core/sizes.js';
import { stringifyExact } from '../exact-json.js';
import type { SchemaJob, SchemaProblem } from './validator.js';

const LEAST_SECONDS = 5;
const SECONDS_PER_MIB = 2;
const MOST_HEAP_MIB = 2048;

/** A schema that used up its time or memory. */
export interface Runaway {
  of: 'runaway';
  cause: string;
}

/** Runs a server's schemas in a thread, which is ended when one of them takes too long. One job at a time. */
export class SchemaChecker {
  private thread?: { worker: Worker; online: Promise<unknown> };
  /** Tools often share a schema. */
  private readonly compiled = new Map<string, SchemaProblem | Runaway | undefined>();

  /** Starts the thread, so that it loads while the server is being waited for. */
  start(): { worker: Worker; online: Promise<unknown> } {
    if (this.thread) return this.thread;
    const { Worker } = process.getBuiltinModule('node:worker_threads');
    // The validator logs some mismatches, which must not reach our stdout.
    const options = { execArgv: [], stdout: true, resourceLimits: { maxOldGenerationSizeMb: MOST_HEAP_MIB } };
    const worker = new Worker(shippedPath('dist', 'schema-worker.cjs'), options);
    this.thread = { worker, online: this.ask(worker, { schema: '{}' }) };
    // A thread that cannot start fails the first job, if there is one.
    this.thread.online.catch(() => {});
    return this.thread;
  }

  /** Why a schema cannot be used, if it cannot. */
  async compile(schema: object): Promise<SchemaProblem | Runaway | undefined> {
    const text = stringifyExact(schema);
    if (!this.compiled.has(text)) this.compiled.set(text, await this.run({ schema: text }));
    return this.compiled.get(text);
  }

  validate(schema: object, value: unknown): Promise<SchemaProblem | Runaway | undefined> {
    return this.run({ schema: stringifyExact(schema), value: stringifyExact(value) });
  }

  close(): void {
    this.thread?.worker.terminate();
    this.thread = undefined;
  }

  private async ask(
    worker: Worker,
    job: SchemaJob,
    signal?: AbortSignal,
  ): Promise<SchemaProblem | undefined> {
    worker.postMessage(job);
    const [problem] = await once(worker, 'message', { signal });
    return problem;
  }

  private async run(job: SchemaJob): Promise<SchemaProblem | Runaway | undefined> {
    const { worker, online } = this.start();
    await online;
    const size = job.schema.length + (job.value?.length ?? 0);
    const seconds = LEAST_SECONDS + Math.floor((SECONDS_PER_MIB * size) / MiB);
    try {
      return await this.ask(worker, job, AbortSignal.timeout(seconds * 1000));
    } catch (error) {
      this.close();
      if (codeOf(error) === 'ABORT_ERR')
        return { of: 'runaway', cause: `it was still running after ${seconds} s` };
      if (codeOf(error) !== 'ERR_WORKER_OUT_OF_MEMORY') throw error;
      return { of: 'runaway', cause: `it needs more than ${MOST_HEAP_MIB} MiB` };
    }
  }
}
