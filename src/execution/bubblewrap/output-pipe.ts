import fs from 'node:fs';
import net from 'node:net';
import { KiB } from '../../core/sizes.js';

const buffer = Buffer.allocUnsafe(64 * KiB);

/** The reading end of a named pipe. Unlike Node's own stdio it is a real pipe, so `> /dev/stdout` works. */
export class OutputPipe {
  private listener: ((chunk: Uint8Array) => void) | undefined;
  private readonly descriptor: number;
  private readonly socket: net.Socket;

  constructor(file: string) {
    // Open for writing too, so that the pipe does not end between commands.
    this.descriptor = fs.openSync(file, fs.constants.O_RDWR | fs.constants.O_NONBLOCK);
    const callback = (length: number): boolean => {
      this.listener?.(buffer.subarray(0, length));
      return true;
    };
    const options = { fd: this.descriptor, writable: false, onread: { buffer, callback } };
    this.socket = new net.Socket(options).unref().resume();
  }

  listen(listener: (chunk: Uint8Array) => void): void {
    // The last command may have changed the mode.
    fs.fchmodSync(this.descriptor, 0o666);
    this.listener = listener;
  }

  /** Hands over what is still in the pipe. Call it once every writer has ended. */
  finish(): void {
    try {
      while (!this.socket.destroyed) {
        const length = fs.readSync(this.descriptor, buffer);
        this.listener?.(buffer.subarray(0, length));
      }
    } catch {
      // EAGAIN: it is empty.
    }
    this.listener = undefined;
  }

  close(): void {
    this.socket.destroy();
  }
}
