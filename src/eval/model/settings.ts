import { TrvsError } from '../../core/errors.js';
import { DEFAULT_AGENT_SECONDS } from '../agent/agent.js';

const OPENAI_URL = 'https://api.openai.com/v1';
const DEFAULT_RETRY_SECONDS = 90;

export interface ModelOptions {
  /** The model's name at the endpoint. With it, the built-in agent runs. */
  model?: string;
  /** By default OPENAI_BASE_URL, and then OpenAI's own if there is a key. */
  baseUrl?: string;
  /** By default OPENAI_API_KEY. */
  apiKey?: string;
  /** False asks for one diff, for a model that cannot call tools. */
  tools?: boolean;
  /** Characters of source in the prompt that asks for a diff. */
  sourceBudget?: number;
  temperature?: number;
  topP?: number;
  /** Each sample adds its number to it. */
  seed?: number;
  /** For one reply. */
  maxTokens?: number;
  /** More fields for each request. */
  extraBody?: Record<string, unknown>;
  maxSteps?: number;
  /** Tokens read and written in an episode, after which it ends. */
  tokenBudget?: number;
  /** Seconds for which a failing request is made again. */
  retryFor?: number;
  /** Seconds; an hour by default. */
  agentTimeout?: number;
}

export type ModelSettings = ModelOptions &
  Required<Pick<ModelOptions, 'model' | 'baseUrl' | 'apiKey' | 'tools' | 'retryFor' | 'agentTimeout'>>;

function usageError(message: string): TrvsError {
  return new TrvsError('USAGE_INVALID', message);
}

/** No message repeats the URL, which may hold a secret. */
function baseUrlOf(given: string | undefined, apiKey: string): string {
  const text =
    (given ?? process.env.OPENAI_BASE_URL)?.trim() || (given === undefined && apiKey && OPENAI_URL);
  if (!text)
    throw usageError('Give the endpoint as --base-url or OPENAI_BASE_URL, such as http://localhost:8000/v1.');
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search)
    throw usageError(
      'The base URL must look like http://localhost:8000/v1, with no user or query. A key goes in OPENAI_API_KEY.',
    );
  return url.origin + url.pathname.replace(/(\/chat\/completions)?\/*$/, '');
}

export function modelSettingsOf(options: ModelOptions): ModelSettings {
  const {
    model,
    tools = true,
    sourceBudget,
    temperature,
    topP,
    seed,
    maxTokens,
    extraBody,
    maxSteps,
    tokenBudget,
  } = options;
  if (!model) throw usageError("Give --model the model's name.");
  if (tools && sourceBudget !== undefined) throw usageError('--source-budget goes with --no-tools.');
  const apiKey = (options.apiKey ?? process.env.OPENAI_API_KEY ?? '').trim();
  if (/[^\x20-\x7e]/.test(apiKey))
    throw usageError('OPENAI_API_KEY holds a line break, or another character that no key has.');
  return {
    ...{ model, tools, sourceBudget, temperature, topP, seed, maxTokens, extraBody, maxSteps, tokenBudget },
    apiKey,
    baseUrl: baseUrlOf(options.baseUrl, apiKey),
    retryFor: options.retryFor ?? DEFAULT_RETRY_SECONDS,
    agentTimeout: options.agentTimeout ?? DEFAULT_AGENT_SECONDS,
  };
}

/** By their names on the wire. What is not set is left to the server. */
export function samplingOf(settings: ModelSettings, sample: number): Record<string, unknown> {
  const { temperature, topP, maxTokens, seed, extraBody } = settings;
  return {
    temperature,
    top_p: topP,
    max_tokens: maxTokens,
    seed: seed === undefined ? seed : seed + sample,
    ...extraBody,
  };
}
