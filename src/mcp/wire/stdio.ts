import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Trace } from '../access.js';
import { stringifyExact } from '../exact-json.js';
import { excerpt, Fault } from '../fault.js';
import { masked } from '../masking.js';
import type { Launch } from '../target.js';
import { EraProbe } from './era-probe.js';
import { startFault, startServer, stopServer } from './server-process.js';
import {
  type Answer,
  type Banner,
  describeRpcError,
  type Incoming,
  METHOD_NOT_FOUND,
  matchAnswer,
  type Outgoing,
  PROBE,
  REPLY_LIMIT,
  readMessage,
  tooLarge,
  UNSUPPORTED_VERSION,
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
// A line that sets out to be a message is held to the protocol, even where a banner is allowed.
const MESSAGE = /^\s*(\[\s*)?\{.*"jsonrpc"/s;

interface StdioOptions {
  /** Older servers may ignore the era probe. After this many milliseconds of silence it counts as refused. */
  probePatience?: number;
  allowBanner?: boolean;
  trace?: Trace;
}

function readLine(line: string): Incoming {
  try {
    return readMessage(line, LINE);
  } catch (error) {
    if (error instanceof Fault && !MESSAGE.test(line))
      error.message += ' (--allow-banner goes on past such lines)';
    throw error;
  }
}

/** A server that we start, with one JSON-RPC message a line on its stdin and stdout. */
export class StdioWire implements Wire {
  onAside: Wire['onAside'] = () => {};
  readonly hasSession = false;
  readonly isRemote = false;
  strayFault?: Fault;
  banner?: Banner;
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly decode = utf8Decoder(LINE);
  private pending?: Pending;
  private ended?: Fault;
  private probe?: EraProbe;
  private isProbedAgain = false;
  /** A notification that no answer has yet followed, and that an error without an id must mean. */
  private lastNotification?: string;
  private partial = '';
  private partialBytes = 0;
  private stderr = '';

  constructor(
    launch: Launch,
    private readonly options: StdioOptions,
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

  get missedProbe(): boolean {
    return this.probe?.wasAnsweredLate === true && !this.isProbedAgain;
  }

  request(request: Outgoing): Promise<Answer> {
    return new Promise((resolve, reject) => {
      const fault = this.strayFault ?? this.ended;
      if (fault) return reject(fault);
      this.pending = { request, resolve, reject };
      this.write(request);
      if (request.method !== PROBE) return;
      // A second probe goes to a server that is known to answer it.
      this.isProbedAgain = this.probe !== undefined;
      this.probe ??= this.watchProbe(request);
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

  async close(cancellation?: Outgoing): Promise<void> {
    if (cancellation) this.write(cancellation);
    await stopServer(this.child);
    for (const line of this.stderr.split('\n').filter(Boolean)) this.options.trace?.(`stderr: ${line}`);
  }

  private write(message: Outgoing): void {
    const line = stringifyExact(message);
    this.options.trace?.(`> ${line}`);
    this.child.stdin.write(`${line}\n`);
  }

  private watchProbe(request: Outgoing): EraProbe | undefined {
    const { probePatience } = this.options;
    if (probePatience === undefined) return undefined;
    const error = { code: METHOD_NOT_FOUND, message: 'no answer' };
    const giveUp = (): void => this.settle()?.resolve({ kind: 'error', id: request.id, error, text: '' });
    return new EraProbe(request, probePatience, (ping) => this.write(ping), giveUp);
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
      if (isShort && !this.options.allowBanner && /^\s*[^\s{]/.test(this.partial))
        this.receiveLine(this.partial);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.strayFault = error;
      this.settle()?.reject(this.strayFault);
    }
  }

  private receiveLine(line: string): void {
    this.options.trace?.(`< ${line}`);
    if (this.options.allowBanner && !MESSAGE.test(line)) {
      this.banner = { lines: (this.banner?.lines ?? 0) + 1, first: this.banner?.first ?? excerpt(line) };
      return;
    }
    const message = readLine(line);
    if (message.kind !== 'aside' && this.probe?.takes(message)) return;
    if (message.kind === 'aside') {
      this.onAside(message.message);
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
    return this.missedProbe || (this.probe?.isOverdue === true && answer.error.code === UNSUPPORTED_VERSION);
  }

  private settle(): Pending | undefined {
    const { pending } = this;
    this.pending = undefined;
    this.probe?.stopWaiting();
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
    // A slow server may have been sent `initialize` by the time that it meets the probe or the ping.
    const metProbe = method === PROBE || (method === 'initialize' && this.probe?.isPingUnanswered);
    return new Fault('process', cause, {
      retry: metProbe && !this.partial ? 'process-exited' : undefined,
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
    const banner = this.banner ? `; on stdout it said: ${this.banner.first}` : '';
    return `${banner}${partial}${stderr && `; stderr: ${excerpt(stderr.slice(-400).toWellFormed(), 400)}`}`;
  }
}
