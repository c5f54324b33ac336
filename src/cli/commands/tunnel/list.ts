import type { Command } from 'commander';
import { collect, defineCommand, type JsonOption } from '../../command.js';
import { printResult } from '../../output.js';

export function withRowChoice(command: Command): Command {
  return command
    .option(
      '--only <rows>',
      "only these rows: names, groups or prefixes such as 'stdio-*', with commas",
      collect,
    )
    .option('--skip <rows>', 'all but these rows', collect);
}

export function registerList(tunnel: Command): void {
  const summary = "show the flight card's rows, and the rule that each rests on";
  withRowChoice(defineCommand(tunnel, 'list', summary, 'trvs tunnel list --only fault')).action(
    async (options: JsonOption & { only?: string[]; skip?: string[] }) => {
      const { selectRows } = await import('../../../tunnel/card/card.js');
      const { describeRow, descriptionLines } = await import('../../../tunnel/report.js');
      const rows = selectRows(options).map(describeRow);
      printResult(options, { rows }, () => rows.flatMap(descriptionLines));
    },
  );
}
