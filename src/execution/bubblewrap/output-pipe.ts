import fs from 'node:fs';
import net from 'node:net';
import { KiB } from '../../core/sizes.js';

const buffer = Buffer.allocUnsafe(64 * KiB);

/** The reading end of a named pipe. Unlike Node's own stdio it is a real pipe, so `> /dev/stdout` works. */
export class OutputPipe {
  private readonly descriptor: number;
  private readonly socket: net.Socket;

  constructor(
    private readonly file: string,
    private readonly listener: (chunk: Uint8Array) => void,
  ) {
    // Open for writing too, so that the pipe does not end before the command has opened it.
    this.descriptor = fs.openSync(file, fs.constants.O_RDWR | fs.constants.O_NONBLOCK);
    const callback = (length: number): boolean => {
      listener(buffer.subarray(0, length));
      return true;
    };
    const options = { fd: this.descriptor, writable: false, onread: { buffer, callback } };
    this.socket = new net.Socket(options).unref().resume();
  }

  /** Hands over what is still in the pipe, and removes it. Call it once every writer has ended. */
  finish(): void {
    try {
      for (;;) this.listener(buffer.subarray(0, fs.readSync(this.descriptor, buffer)));
    } catch {
      // EAGAIN: it is empty.
    }
    this.socket.destroy();
    try {
      fs.unlinkSync(this.file);
    } catch {
      // It went with its launcher.
    }
  }
}
