import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Trace } from '../access.js';
import { stringifyExact } from '../exact-json.js';
import { excerpt, Fault } from '../fault.js';
import { masked } from '../masking.js';
import type { Launch } from '../target.js';
import { startFault, startServer, stopServer } from './server-process.js';
import {
  type Answer,
  describeRpcError,
  matchAnswer,
  type Outgoing,
  PROBE,
  REPLY_LIMIT,
  readMessage,
  tooLarge,
  utf8Decoder,
  type Wire,
} from './wire.js';

interface Pending {
  request: Outgoing;
  resolve: (answer: Answer) => void;
  reject: (fault: Fault) => void;
}

const LINE = "a line on the server's stdout";
const LONGEST_PROMPT = 1000;
const UNSUPPORTED_VERSION = -32022;

/** A server that we start, with one JSON-RPC message a line on its stdin and stdout. */
export class StdioWire implements Wire {
  onAside: Wire['onAside'] = () => {};
  readonly hasSession = false;
  readonly isRemote = false;
  strayFault?: Fault;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly decode = utf8Decoder(LINE);
  private pending?: Pending;
  private ended?: Fault;
  private overdueProbe?: Outgoing;
  private knowsProbe = false;
  /** A notification that no answer has yet followed, and that an error without an id must mean. */
  private lastNotification?: string;
  private partial = '';
  private partialBytes = 0;
  private stderr = '';

  /** Older servers may ignore the era probe, so after `probePatience` milliseconds it counts as refused. */
  constructor(
    launch: Launch,
    private probePatience: number | undefined,
    private readonly trace?: Trace,
  ) {
    this.child = startServer(launch);
    this.child.stdout.on('data', (chunk: Buffer) => this.receive(chunk));
    this.child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-16_384);
    });
    this.child.on('error', (error) => this.end(startFault(launch, error)));
    // Either of the first two may come without the other, and `close` then never does.
    const soon = (): unknown => setTimeout(() => this.end(this.exitFault()), 500).unref();
    this.child.stdout.on('end', soon);
    this.child.on('exit', soon).on('close', () => this.end(this.exitFault()));
  }

  request(request: Outgoing): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const fault = this.strayFault ?? this.ended;
      if (fault) return reject(fault);
      this.pending = { request, resolve, reject };
      if (request.method === PROBE) this.knowsProbe = false;
      this.write(request);
      if (request.method === PROBE && this.probePatience) {
        setTimeout(() => this.giveUpProbe(request), this.probePatience).unref();
      }
    });
  }

  async tell(message: Outgoing): Promise<void> {
    this.lastNotification = message.method;
    this.write(message);
  }

  silence(seconds: number): Fault {
    const cause = `the process is running, but gave no answer to ${this.pending?.request.method}`;
    return new Fault('process', `timed out after ${seconds} s: ${cause}${this.lastWords()}`);
  }

  async close(): Promise<void> {
    await stopServer(this.child);
    for (const line of this.stderr.split('\n').filter(Boolean)) this.trace?.(`stderr: ${line}`);
  }

  private write(message: Outgoing): void {
    const line = stringifyExact(message);
    this.trace?.(`> ${line}`);
    this.child.stdin.write(`${line}\n`);
  }

  private giveUpProbe(request: Outgoing): void {
    if (this.pending?.request !== request) return;
    this.overdueProbe = request;
    this.probePatience = undefined;
    this.settle()?.resolve({
      kind: 'error',
      id: request.id,
      error: { code: -32601, message: 'no answer' },
      text: '',
    });
  }

  private receive(chunk: Buffer): void {
    if (this.strayFault) return;
    try {
      const [first = '', ...rest] = this.decode(chunk).split('\n');
      this.partial += first;
      this.partialBytes += Buffer.byteLength(first);
      if (this.partialBytes > REPLY_LIMIT) throw tooLarge(LINE);
      for (const next of rest) {
        if (this.partial.trim()) this.receiveLine(this.partial);
        this.partial = next;
        this.partialBytes = Buffer.byteLength(next);
      }
      // A prompt has no newline, and nothing that follows could make a message of it.
      const isShort = this.partialBytes < LONGEST_PROMPT;
      if (isShort && /^\s*[^\s{]/.test(this.partial)) this.receiveLine(this.partial);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.strayFault = error;
      this.settle()?.reject(this.strayFault);
    }
  }

  private receiveLine(line: string): void {
    this.trace?.(`< ${line}`);
    const message = readMessage(line, LINE);
    if (message.kind === 'aside') this.onAside(message.message);
    else if (this.overdueProbe && message.id === this.overdueProbe.id) {
      this.overdueProbe = undefined;
      this.knowsProbe = message.kind === 'result' || message.error.code === UNSUPPORTED_VERSION;
    } else if (message.kind === 'error' && message.id == null && this.lastNotification) {
      throw new Fault(
        'protocol',
        `${this.lastNotification} was refused with ${describeRpcError(message.error)}`,
        { gate: 2 },
      );
    } else if (this.pending) {
      this.lastNotification = undefined;
      const answer = matchAnswer(message, this.pending.request);
      if (!this.wasGreetedWrongly(answer)) this.settle()?.resolve(answer);
      else
        this.settle()?.reject(
          new Fault('protocol', `${PROBE} was answered late`, { retry: 'late-discovery' }),
        );
    } else throw new Fault('protocol', `a response came that no request was waiting for: ${excerpt(line)}`);
  }

  /** A server of the stateless era alone that was slow to start refuses the `initialize` that followed the probe. */
  private wasGreetedWrongly(answer: Answer): boolean {
    if (answer.kind !== 'error' || this.pending?.request.method !== 'initialize') return false;
    return this.knowsProbe || (this.overdueProbe !== undefined && answer.error.code === UNSUPPORTED_VERSION);
  }

  private settle(): Pending | undefined {
    const { pending } = this;
    this.pending = undefined;
    return pending;
  }

  private end(fault: Fault): void {
    this.ended ??= fault;
    this.settle()?.reject(this.ended);
  }

  private exitFault(): Fault {
    const { exitCode, signalCode } = this.child;
    let how = 'closed its stdout';
    if (signalCode) how = `was killed by ${signalCode}`;
    else if (exitCode !== null) how = `exited with code ${exitCode}`;
    const method = this.pending?.request.method;
    const cause = `the server ${how} before it answered${method ? ` ${method}` : ''}${this.lastWords()}`;
    return new Fault('process', cause, {
      retry: method === PROBE && !this.partial ? 'process-exited' : undefined,
    });
  }

  private lastWords(): string {
    const partial =
      this.partial.trim() && `; it left a partial line, with no newline: ${excerpt(this.partial)}`;
    // Stack frames would crowd out the message that stands above them.
    const stderr = masked(this.stderr)
      .replace(/^[ \t]+at .*$/gm, '')
      .replace(/\s+/g, ' ')
      .trim();
    return `${partial}${stderr && `; stderr: ${excerpt(stderr.slice(-400).toWellFormed(), 400)}`}`;
  }
}
