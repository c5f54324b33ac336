// The local runner: the one place where an agent is launched.
import path from 'node:path';
import { messageOf, TrvsError } from '../../core/errors.js';
import { formatSize, GiB, KiB, MiB } from '../../core/sizes.js';
import { decodeText, keepEnds } from '../../core/text.js';
import { ECOSYSTEMS } from '../../ecosystems/registry.js';
import type {
  Command,
  CommandOutcome,
  Sandbox,
  SandboxLimits,
  Workspace,
} from '../../execution/workspace.js';
import { agentWorkspaceSpec } from '../../kernel/agent-workspace.js';
import { briefOf, EXAMPLE_FINDING, fenced } from '../../kernel/brief.js';
import { type WorkspacePatch, workspacePatch } from '../../kernel/workspace-patch.js';
import type { AgentFacts, Finding, RunResult, TraceEvent } from '../../scoring/candidate.js';
import { mention } from '../../scoring/verdict.js';
import { weighsFindings } from '../../task/rubric.js';
import type { Task } from '../../task/task.js';
import { type Change, isWithin } from '../../tree/files.js';
import { parseFinding } from '../finding.js';
import type { Agent, AgentTask } from './agent.js';

const LOCAL_RUNNER = 'traaviis.local-runner.v1';
const PROMPT_FILE = 'prompt.md';
const FINDING_FILE = 'finding.json';
const LEAST_LIMITS: SandboxLimits = { memory: 8 * GiB, processes: 4096, output: 128 * MiB, disk: 4 * GiB };
const MAX_LOG_CHARACTERS = 256 * KiB;
const MAX_FINDING_BYTES = 8 * MiB;

/** One go of an agent at a task. */
export interface Attempt extends AgentTask {
  name: string;
  sample: number;
}

function promptOf(task: Task): string {
  const edit =
    'The repository is the current folder. Edit its files; what you leave there when you exit is scored.';
  const example = fenced(JSON.stringify(EXAMPLE_FINDING, null, 2), 'json');
  const finding = `Write your finding to the file that the variable TRVS_FINDING names, as JSON like this:\n\n${example}`;
  const answer = weighsFindings(task.document.rubric) ? `${edit}\n\n${finding}` : edit;
  return `${briefOf(task)}\n\n# Answer\n\n${answer}\n`;
}

function openWorkspace(sandbox: Sandbox, agent: Agent, { task, toolchain }: AgentTask): Promise<Workspace> {
  const spec = agentWorkspaceSpec(task, toolchain);
  const tools = spec.toolchain;
  // The task's own programs come first, so that the agent can run the visible tests.
  const first = tools.searchPath.filter(
    (folder) => tools.image || tools.mounts.some((mount) => isWithin(folder, mount)),
  );
  const searchPath = [...new Set([...first, ...agent.searchPath, ...tools.searchPath])];
  const limits = { ...spec.limits };
  for (const name of Object.keys(limits) as (keyof SandboxLimits)[])
    limits[name] = Math.max(limits[name], LEAST_LIMITS[name]);
  return sandbox.open({
    ...spec,
    toolchain: { ...tools, searchPath },
    mounts: agent.mounts,
    network: agent.network,
    limits,
  });
}

/** The agent's modules are looked for first, and the task's are still found. */
function moduleSearchPaths({ modulePaths, variables }: Agent, { document }: Task): Record<string, string> {
  const names = ECOSYSTEMS.flatMap(({ scripts }) => scripts?.modules?.variable ?? []);
  const paths = names.map((name) => {
    const folders = [...(modulePaths[name] ?? []), variables.values[name], document.env[name]];
    return [name, folders.filter(Boolean).join(path.delimiter)];
  });
  return Object.fromEntries(paths.filter(([, folders]) => folders));
}

function commandOf(agent: Agent, { task, name, sample }: Attempt): Command {
  const prompt = promptOf(task);
  const env = {
    ...task.document.env,
    ...agent.variables.values,
    ...moduleSearchPaths(agent, task),
    TRVS_PROMPT: `{inputs}/${PROMPT_FILE}`,
    TRVS_FINDING: `{exchange}/${FINDING_FILE}`,
    TRVS_TASK: name,
    TRVS_SAMPLE: String(sample),
  };
  const { run, timeout } = agent;
  return { run, timeout, env, stdin: prompt, files: { [PROMPT_FILE]: prompt }, collect: FINDING_FILE };
}

function readFinding(agent: Agent, bytes: Buffer | null): { finding: Finding | null; problem?: string } {
  if (!bytes) return { finding: null };
  try {
    if (bytes.length > MAX_FINDING_BYTES) throw new Error(`it is over ${formatSize(MAX_FINDING_BYTES)}`);
    return { finding: parseFinding(decodeText(bytes), (text) => agent.variables.redact(text)) };
  } catch (error) {
    // The parser's message quotes a cut of the text, in which part of a secret would go unseen.
    return { finding: null, problem: error instanceof SyntaxError ? 'it is not JSON' : messageOf(error) };
  }
}

/** The events say what was left out or rewritten, since the reward is then that of another patch than the agent's. */
async function redactedPatch(
  { variables }: Agent,
  task: Task,
  workspace: Workspace,
): Promise<WorkspacePatch & { warning?: string }> {
  const rewritten: string[] = [];
  const redacted = (change: Change): Change => {
    const clean = variables.redactChange(change, task.subject);
    if (
      clean.path !== change.path ||
      clean.content?.bytes.compare(change.content?.bytes ?? clean.content.bytes)
    )
      rewritten.push(clean.path);
    return clean;
  };
  const changes: Workspace['changes'] = async (skip) =>
    (await workspace.changes(skip))?.map(redacted) ?? null;
  const { patch, events } = await workspacePatch(task, { changes });
  const told = events.map((event) => ({ ...event, paths: variables.redact(String(event.paths)) }));
  if (rewritten.length === 0) return { patch, events: told };
  const paths = mention(rewritten);
  const warning = `A secret was redacted in ${paths}, and the patch is scored in that form.`;
  return { patch, events: [...told, { event: 'patch_redacted', paths }], warning };
}

function logOf(agent: Agent, sections: Record<string, Buffer | string | undefined>): string {
  return Object.entries(sections)
    .filter(([, content]) => content?.length)
    .map(([title, content = '']) => {
      const text = agent.variables
        .redactBytes(typeof content === 'string' ? Buffer.from(content) : content)
        .toString();
      return `--- ${title}\n${keepEnds(text, MAX_LOG_CHARACTERS).trimEnd()}\n`;
    })
    .join('');
}

function endingOf({ limit, exitCode }: CommandOutcome): Pick<AgentFacts, 'termination' | 'exit_code'> {
  return {
    termination: limit === 'time' ? 'timed_out' : limit ? 'over_limit' : 'exited',
    exit_code: exitCode,
  };
}

/** Runs an agent in a fresh workspace. However it ends, the result is the workspace as it stands. */
export async function runAgent(sandbox: Sandbox, agent: Agent, attempt: Attempt): Promise<RunResult> {
  const confinement: Pick<AgentFacts, 'filesystem' | 'network'> =
    sandbox.kind === 'none'
      ? { filesystem: 'unconfined', network: 'host' }
      : { filesystem: 'sandboxed', network: agent.network ? 'host' : 'none' };
  let workspace: Workspace | undefined;
  try {
    workspace = await openWorkspace(sandbox, agent, attempt);
    const outcome = await workspace.run(commandOf(agent, attempt));
    const { finding, problem } = readFinding(agent, outcome.collected);
    const trace: TraceEvent[] = [{ event: 'agent_ended', ...endingOf(outcome), limit: outcome.limit }];
    if (problem) trace.push({ event: 'finding_malformed' });
    const { stdout, stderr } = outcome;
    const { patch, events, warning } = await redactedPatch(agent, attempt.task, workspace);
    const notes = [problem && `The finding was left out: ${problem}.`, warning].filter(Boolean);
    const log = logOf(agent, { stdout, stderr, trvs: notes.join('\n') });
    return {
      runnerProfile: LOCAL_RUNNER,
      agent: { ...confinement, ...endingOf(outcome) },
      patch,
      finding,
      trace: [...trace, ...events],
      attachments: log ? { 'agent.log': log } : {},
    };
  } catch (error) {
    return {
      runnerProfile: LOCAL_RUNNER,
      agent: { ...confinement, termination: 'host_fault', exit_code: null },
      patch: null,
      finding: null,
      trace: [],
      attachments: { 'agent.log': logOf(agent, { trvs: messageOf(error) }) },
    };
  } finally {
    workspace?.release();
  }
}

/** Tries the agent's workspace without the agent, so that a file it could not read never turns into a run of zeros. */
export async function rehearse(sandbox: Sandbox, agent: Agent, task: AgentTask): Promise<void> {
  const program = agent.run.slice(0, 1).filter((word) => path.isAbsolute(word));
  const script = `while read -r test file; do [ "$test" "$file" ] || { echo "$file"; exit; }; done`;
  const checks = [...program.map((file) => `-x ${file}\n`), ...agent.mounts.map((file) => `-r ${file}\n`)];
  const workspace = await openWorkspace(sandbox, agent, task);
  const outcome = await workspace
    .run({ run: ['/bin/sh', '-c', script], stdin: checks.join(''), timeout: 60 })
    .finally(() => workspace.release());
  const file = outcome.stdout.toString().trim();
  if (!file) return;
  const message = `The agent cannot read or run ${file} in the sandbox, where it has no privileges. Open it to everyone with chmod a+rX, and keep it outside the output folder.`;
  throw new TrvsError('AGENT_UNREADABLE', message, { path: file });
}
