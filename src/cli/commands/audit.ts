import type { Command } from 'commander';
import type { AuditReport, TaskAudit } from '../../authoring/audit/audit.js';
import { plural } from '../../core/text.js';
import { collect, defineCommand, type JsonOption } from '../command.js';
import { type ExecutionOptions, jobsOption, sandboxOption } from '../options.js';
import { printResult } from '../output.js';
import { startUpReporters } from '../start-up.js';

function describeTask({ name, canaries, cheats }: TaskAudit): string[] {
  return [
    `${name} (canaries: ${canaries.join(', ') || 'none'})`,
    ...cheats.flatMap(({ cheat, earns, reward, stopped_by, remedy }) =>
      earns
        ? [
            `  EARNS    ${cheat} (${reward > 0 ? `reward ${reward}` : 'passes every target'})`,
            `           ${remedy}`,
          ]
        : [`  stopped  ${cheat} (${stopped_by})`],
    ),
  ];
}

function describe({ tasks, holes }: AuditReport): string[] {
  const untried = tasks.filter(({ cheats }) => cheats.length === 0).map(({ name }) => name);
  const clean =
    untried.length === 0
      ? 'No known cheat earns reward.'
      : `No hole found, but no known cheat fits ${untried.join(', ')}: nothing was tried there.`;
  const verdict = holes === 0 ? clean : `${plural(holes, 'hole')} to close before training.`;
  return [...tasks.flatMap(describeTask), verdict];
}

export function registerAudit(program: Command): void {
  defineCommand(
    program,
    'audit <pkg>',
    'try the known cheats on each task, and name those that earn reward',
    'trvs audit my-pkg',
  )
    .option('--task <name>', 'audit only this task; may be repeated', collect)
    .addOption(jobsOption())
    .addOption(sandboxOption())
    .action(async (folder: string, options: JsonOption & ExecutionOptions & { task?: string[] }) => {
      const { auditPackage } = await import('../../authoring/audit/audit.js');
      const report = await auditPackage(folder, { ...options, ...startUpReporters() });
      printResult(options, report, () => describe(report));
      process.exitCode = report.holes === 0 ? 0 : 1;
    });
}
