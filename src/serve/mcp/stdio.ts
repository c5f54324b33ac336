import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { TrvsError } from '../../core/errors.js';
import { openService, type Service, type ServiceOptions } from '../service.js';
import { serverFactory } from './factory.js';

export interface StdioServer extends Service {
  /** Resolves when the client has hung up, and rejects when the connection breaks. */
  ended: Promise<void>;
  /** Answers what was accepted, and frees everything. */
  stop(): Promise<void>;
}

/** Serves a package to the one client that holds this process's stdin and stdout. */
export async function startStdioServer(folder: string, options: ServiceOptions): Promise<StdioServer> {
  const service = await openService(folder, options);
  // At the end of its input the SDK drops the calls under way, so it is never shown that end.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  const transport = new StdioServerTransport(input);
  const onerror = ({ message }: Error): void =>
    service.telemetry.log.warn({ message }, 'MCP message refused');
  const connection = serveStdio(serverFactory(service), { transport, onerror });
  const ended = new Promise<void>((resolve, reject) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      const message = 'The MCP connection broke: stdout was closed, or a message was larger than 10 MiB.';
      reject(new TrvsError('SERVE_CONNECTION_BROKEN', message));
    };
    process.stdin.on('end', resolve).on('error', resolve);
  });
  const stop = async (): Promise<void> => {
    // A turn of the event loop lets the last requests in, and another lets the last answers out.
    await setImmediate();
    await service.adapter.shutDown();
    await setImmediate();
    await connection.close();
    process.stdin.destroy();
  };
  return { ...service, ended, stop };
}
