// One thread for the work that a candidate can make long. It starts on demand, and ends when idle to free its memory.
import { once } from 'node:events';
import { MessageChannel, type MessagePort, Worker } from 'node:worker_threads';
import PQueue from 'p-queue';
import { shippedPath } from '../../core/locations.js';
import type { TreeView } from '../../tree/files.js';
import type { Request, TreeLine, TreeQuestion } from './messages.js';

const IDLE_MS = 1000;

class Helper {
  private readonly worker: Worker;
  private readonly port: MessagePort;
  private readonly bell = new Int32Array(new SharedArrayBuffer(4));

  constructor() {
    const { port1, port2 } = new MessageChannel();
    const workerData: TreeLine = { port: port2, bell: this.bell };
    this.port = port1;
    this.worker = new Worker(shippedPath('dist/helper.js'), {
      workerData,
      transferList: [port2],
      execArgv: [],
      // A lower ceiling makes it collect its garbage sooner.
      resourceLimits: { maxYoungGenerationSizeMb: 8 },
    });
  }

  async do<T>(request: Request, tree?: TreeView): Promise<T> {
    const unreadableTree = new Promise<never>((_, reject) => {
      this.port.on('message', ([method, path]: TreeQuestion) => {
        try {
          this.port.postMessage(tree?.[method](path));
          Atomics.store(this.bell, 0, 1);
          Atomics.notify(this.bell, 0);
        } catch (error) {
          reject(error);
        }
      });
    });
    // A copy that is handed over costs half of what a message would.
    const bytes = new Uint8Array(request.bytes);
    this.worker.postMessage({ ...request, bytes }, [bytes.buffer]);
    try {
      return (await Promise.race([once(this.worker, 'message'), unreadableTree]))[0];
    } finally {
      this.port.removeAllListeners('message');
      this.worker.unref();
    }
  }

  end(): void {
    void this.worker.terminate();
  }
}

const turns = new PQueue({ concurrency: 1 });
let helper: Helper | undefined;
let idle: NodeJS.Timeout | undefined;

function endHelper(): void {
  helper?.end();
  helper = undefined;
}

/** `tree` is the one that a patch is applied to. It is read on this thread, a file at a time. */
export function onHelperThread<T>(request: Request, tree?: TreeView): Promise<T> {
  return turns.add(async () => {
    clearTimeout(idle);
    try {
      helper ??= new Helper();
      return await helper.do<T>(request, tree);
    } catch (error) {
      endHelper();
      throw error;
    } finally {
      idle = setTimeout(endHelper, IDLE_MS).unref();
    }
  });
}
