// The local runner: the one place where an agent is launched.
import path from 'node:path';
import { messageOf, TrvsError } from '../../core/errors.js';
import { formatSize, GiB, KiB, MiB } from '../../core/sizes.js';
import { decodeText, keepEnds } from '../../core/text.js';
import { ECOSYSTEMS } from '../../ecosystems/registry.js';
import { EndpointNetwork } from '../../execution/private-network.js';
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
import { withKeptFiles } from '../../scoring/kept-files.js';
import { mention } from '../../scoring/verdict.js';
import { weighsFindings } from '../../task/rubric.js';
import type { Task } from '../../task/task.js';
import { type Change, isWithin } from '../../tree/files.js';
import { parseFinding } from '../finding.js';
import { inSeconds } from '../usage.js';
import type { Agent, AgentTask } from './agent.js';
import { artifactsOf } from './artifacts.js';

const LOCAL_RUNNER = 'traaviis.local-runner.v1';
const PROMPT_FILE = 'prompt.md';
const FINDING_FILE = 'finding.json';
const LEAST_LIMITS: SandboxLimits = { memory: 8 * GiB, processes: 4096, output: 128 * MiB, disk: 4 * GiB };
const MAX_LOG_CHARACTERS = 256 * KiB;
const MAX_FINDING_BYTES = 8 * MiB;
/** EX_TEMPFAIL of sysexits.h. */
const NOT_MY_FAULT = 75;
const OWN_SANDBOX_FAILED = /\bbwrap: |unshare failed|landlock|failed to (move to|create) new namespace/i;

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

function openWorkspace(
  sandbox: Sandbox,
  agent: Agent,
  { task, toolchain }: AgentTask,
  relay?: EndpointNetwork,
): Promise<Workspace> {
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
    network: relay?.network ?? agent.network,
    limits,
  });
}

async function inWorkspace<T>(
  sandbox: Sandbox,
  agent: Agent,
  task: AgentTask,
  work: (workspace: Workspace, relay?: EndpointNetwork) => Promise<T>,
): Promise<T> {
  const relay = agent.endpoints.length > 0 ? await EndpointNetwork.open(agent.endpoints) : undefined;
  let workspace: Workspace | undefined;
  try {
    workspace = await openWorkspace(sandbox, agent, task, relay);
    return await work(workspace, relay);
  } finally {
    workspace?.release();
    relay?.close();
  }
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
    TRVS_ARTIFACTS: '{exchange}',
    TRVS_TASK: name,
    TRVS_SAMPLE: String(sample),
  };
  const { run, timeout } = agent;
  return {
    run,
    timeout,
    env,
    stdin: prompt,
    files: { [PROMPT_FILE]: prompt },
    collect: FINDING_FILE,
    collectsAll: true,
  };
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

function nestingHint(
  sandbox: Sandbox,
  { stdout, stderr }: CommandOutcome,
  patch: Buffer | null,
): string | undefined {
  if (patch || sandbox.kind === 'none' || !OWN_SANDBOX_FAILED.test(`${stdout}${stderr}`)) return undefined;
  return "The agent seems to start a sandbox of its own, which cannot nest in this one. Turn that off in the agent's options.";
}

function confinementOf(
  sandbox: Sandbox,
  { network, endpoints }: Agent,
): Pick<AgentFacts, 'filesystem' | 'network'> {
  if (sandbox.kind === 'none') return { filesystem: 'unconfined', network: 'host' };
  return { filesystem: 'sandboxed', network: network ? 'host' : endpoints.length > 0 ? 'endpoints' : 'none' };
}

/** Why the run says nothing of the agent, if that is so. One that did its work despite an outage is scored. */
function outageOf(
  { exitCode }: CommandOutcome,
  patch: Buffer | null,
  relay?: EndpointNetwork,
): string | undefined {
  if (exitCode === NOT_MY_FAULT)
    return `The agent exited with ${NOT_MY_FAULT}, which says that the fault was not its own.`;
  return exitCode === 0 && patch ? undefined : relay?.outage;
}

/** Runs an agent in a fresh workspace. However it ends, the result is the workspace as it stands. */
export async function runAgent(sandbox: Sandbox, agent: Agent, attempt: Attempt): Promise<RunResult> {
  const confinement = confinementOf(sandbox, agent);
  try {
    return await inWorkspace(sandbox, agent, attempt, async (workspace, relay) => {
      const outcome = await workspace.run(commandOf(agent, attempt));
      const { patch, events, warning } = await redactedPatch(agent, attempt.task, workspace);
      const { finding, problem } = readFinding(agent, outcome.collected);
      const { files, usage, problems } = artifactsOf(outcome.files ?? new Map(), agent.variables);
      const outage = outageOf(outcome, patch, relay);
      const trace: TraceEvent[] = [{ event: 'agent_ended', ...endingOf(outcome), limit: outcome.limit }];
      if (problem) trace.push({ event: 'finding_malformed' });
      const remarks = [
        problem && `The finding was left out: ${problem}.`,
        warning,
        ...problems,
        nestingHint(sandbox, outcome, patch),
        outage,
      ];
      const { stdout, stderr, milliseconds } = outcome;
      const log = logOf(agent, { stdout, stderr, trvs: remarks.filter(Boolean).join('\n') });
      const run: RunResult = {
        runnerProfile: LOCAL_RUNNER,
        agent: { ...confinement, ...endingOf(outcome), ...(outage && { termination: 'outage' }) },
        patch,
        finding,
        trace: [...trace, ...events],
        attachments: log ? { 'agent.log': log } : {},
        usage: { seconds: inSeconds(milliseconds), ...usage },
      };
      return withKeptFiles(run, files);
    });
  } catch (error) {
    return {
      runnerProfile: LOCAL_RUNNER,
      agent: { ...confinement, termination: 'host_fault', exit_code: null },
      patch: null,
      finding: null,
      trace: [],
      attachments: { 'agent.log': logOf(agent, { trvs: messageOf(error) }) },
    };
  }
}

/** Tries the agent's workspace without the agent, so that a file it could not read never turns into a run of zeros. */
export async function rehearse(sandbox: Sandbox, agent: Agent, task: AgentTask): Promise<void> {
  const program = agent.run.slice(0, 1).filter((word) => path.isAbsolute(word));
  const script = `while read -r test file; do [ "$test" "$file" ] || { echo "$file"; exit; }; done`;
  const checks = [...program.map((file) => `-x ${file}\n`), ...agent.mounts.map((file) => `-r ${file}\n`)];
  const outcome = await inWorkspace(sandbox, agent, task, (workspace) =>
    workspace.run({ run: ['/bin/sh', '-c', script], stdin: checks.join(''), timeout: 60 }),
  );
  const file = outcome.stdout.toString().trim();
  if (!file) return;
  const message = `The agent cannot read or run ${file} in the sandbox, where it has no privileges. Open it to everyone with chmod a+rX, and keep it outside the output folder.`;
  throw new TrvsError('AGENT_UNREADABLE', message, { path: file });
}
