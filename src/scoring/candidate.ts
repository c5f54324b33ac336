import * as z from 'zod';

/** JSON can spell half a character, which has no bytes and so no id. */
export const wellFormedText = z
  .string()
  .refine((text) => text.isWellFormed(), 'holds a lone surrogate, which is not text');

// Types only: a well-typed finding with impossible values is scored, not refused.
export const findingSchema = z.strictObject({
  summary: wellFormedText.describe('What was wrong, and why the patch mends it.'),
  citations: z.array(
    z.strictObject({
      path: wellFormedText,
      start_line: z.int().describe('Lines count from 1.'),
      end_line: z.int().describe('The last line of the quote, included.'),
      quote: wellFormedText.describe('Exactly those lines of the unpatched file.'),
    }),
  ),
});

export type Finding = z.infer<typeof findingSchema>;
export type Citation = Finding['citations'][number];

/** What an adapter saw of the agent. The tests' sandbox is a separate fact. */
export const agentFactsSchema = z.strictObject({
  filesystem: z.enum(['not_applicable', 'sandboxed', 'unconfined']),
  network: z.enum(['not_applicable', 'none', 'endpoints', 'host']),
  termination: z.enum([
    'not_executed',
    'exited',
    'timed_out',
    'over_limit',
    'submitted',
    'out_of_budget',
    'context_full',
    'stalled',
    'outage',
    'host_fault',
  ]),
  exit_code: z.int().nullable(),
});

export type AgentFacts = z.infer<typeof agentFactsSchema>;

const count = z.int().min(0);

/** What an agent spent. It differs from run to run, so it enters no id. A count that nobody reported is left out. */
export const usageSchema = z.strictObject({
  seconds: z.number().min(0),
  /** The part of that in which it waited for the model. */
  model_seconds: z.number().min(0).optional(),
  input_tokens: count.optional(),
  output_tokens: count.optional(),
  turns: count.optional(),
  malformed_calls: count.optional(),
  replies_without_call: count.optional(),
  retries: count.optional(),
});

export type Usage = z.infer<typeof usageSchema>;

export const traceEventSchema = z.record(
  z.string(),
  z.union([z.string(), z.number(), z.boolean(), z.null()]),
);
export type TraceEvent = z.infer<typeof traceEventSchema>;

/** The last event of a trace, where a workspace held litter that no pattern names. */
export const LITTER_EVENT = 'litter_dropped';

export const ATTACHMENT_NAMES = ['tests.log', 'agent.log', 'transcript.json'] as const;

/** Files of an episode that are there for people, and do not enter its id. */
export type Attachments = Partial<Record<(typeof ATTACHMENT_NAMES)[number], string>>;

/** What an adapter observed. Only adapters write one; none ever comes from a client. */
export interface RunResult {
  runnerProfile: string;
  agent: AgentFacts;
  patch: Buffer | null;
  finding: Finding | null;
  /** Sealed, so it holds only what repeats. */
  trace: TraceEvent[];
  attachments?: Attachments;
  /** By their names in the episode. Add them with `withKeptFiles`. */
  keptFiles?: Record<string, Buffer>;
  usage?: Usage;
}

export const SUBMISSION_RUNNER = 'traaviis.ors-submission.v1';

/** The run result of a candidate that arrived ready-made: no agent ran here. */
export function submittedRun(patch: Buffer | null, finding: Finding | null): RunResult {
  const agent: AgentFacts = {
    filesystem: 'not_applicable',
    network: 'not_applicable',
    termination: 'not_executed',
    exit_code: null,
  };
  return { runnerProfile: SUBMISSION_RUNNER, agent, patch, finding, trace: [] };
}
