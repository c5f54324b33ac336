import { setMaxListeners } from 'node:events';
import { MiB } from '../../core/sizes.js';
import type { AgentFacts, RunResult, Usage } from '../../scoring/candidate.js';
import { CONVERSATION_FILE, withKeptFiles } from '../../scoring/kept-files.js';
import type { Message } from '../conversation.js';
import { addUsage, inSeconds } from '../usage.js';
import type { Answer, ChatEndpoint } from './endpoint.js';
import { type ModelSettings, samplingOf } from './settings.js';

const CHARACTERS_A_TOKEN = 4;
// Far past any context, and well under what a reader of episodes accepts.
const MAX_CHARACTERS = 32 * MiB;
const NO_ROOM = 'The first prompt does not fit. Give the server a longer context, or lower --max-tokens.';

export type Ending = AgentFacts['termination'];

/** One episode's conversation with a model, and what it has cost. */
export class Chat {
  private readonly messages: Message[] = [];
  private readonly log: string[] = [];
  private readonly startedAt = performance.now();
  private readonly deadline = new AbortController();
  private readonly timer: NodeJS.Timeout;
  private readonly options: Record<string, unknown>;
  private usage: Usage = { seconds: 0, turns: 0 };
  private characters = 0;
  /** Guessed where the server gives no counts, so that the budget still holds. */
  private tokensSpent = 0;

  constructor(
    private readonly endpoint: ChatEndpoint,
    private readonly settings: ModelSettings,
    sample: number,
    private readonly tools?: unknown[],
  ) {
    this.timer = setTimeout(() => this.deadline.abort(), 1000 * settings.agentTimeout).unref();
    // The client leaves a listener for each request.
    setMaxListeners(0, this.deadline.signal);
    this.options = samplingOf(settings, sample);
  }

  get isSpent(): boolean {
    return (
      this.tokensSpent >= (this.settings.tokenBudget ?? Number.POSITIVE_INFINITY) ||
      this.characters > MAX_CHARACTERS
    );
  }

  add(message: Message): void {
    this.messages.push(message);
    this.characters += JSON.stringify(message).length;
  }

  count(more: Omit<Usage, 'seconds'>): void {
    this.usage = addUsage(this.usage, { seconds: 0, ...more });
  }

  /** The caller adds the reply to the conversation, in the form that the server is to get back. */
  async ask(): Promise<Answer> {
    const askedAt = performance.now();
    const { messages, tools, options } = this;
    const answer = await this.endpoint.ask({ messages, tools, options }, this.deadline.signal, (reason) => {
      this.count({ retries: 1 });
      this.log.push(`${reason} Trying again.`);
    });
    this.count({ model_seconds: inSeconds(performance.now() - askedAt) });
    if ('ending' in answer) {
      // With no room for the prompt the model has had no turn, so there is nothing to score.
      const hasNoRoom = answer.ending === 'context_full' && this.usage.turns === 0;
      const ended = hasNoRoom ? { ending: 'outage' as const, reason: `${answer.reason} ${NO_ROOM}` } : answer;
      this.log.push(ended.reason);
      return ended;
    }
    const { prompt_tokens: input_tokens, completion_tokens: output_tokens = 0 } = answer.reply.tokens ?? {};
    this.count({ turns: 1, ...(input_tokens !== undefined && { input_tokens, output_tokens }) });
    const guess = (): number => (this.characters + JSON.stringify(answer.reply).length) / CHARACTERS_A_TOKEN;
    this.tokensSpent += input_tokens === undefined ? guess() : input_tokens + output_tokens;
    return answer;
  }

  /** Completes a run result with the conversation, its cost and how it ended. */
  conclude(run: RunResult, termination: Ending): RunResult {
    clearTimeout(this.timer);
    const { messages, tools, options, log } = this;
    const { temperature, top_p, max_tokens, seed } = options;
    const sampling = { temperature, top_p, max_tokens, seed };
    const conversation = `${JSON.stringify({ model: this.settings.model, sampling, tools, messages }, null, 1)}\n`;
    return {
      ...withKeptFiles(run, { [CONVERSATION_FILE]: Buffer.from(conversation) }),
      agent: { ...run.agent, termination },
      attachments: log.length > 0 ? { 'agent.log': `${log.join('\n')}\n` } : {},
      usage: { ...this.usage, seconds: inSeconds(performance.now() - this.startedAt) },
    };
  }
}
