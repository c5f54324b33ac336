import type { Command } from 'commander';
import { integerBetween } from '../../command.js';
import { accessOf, defineVisit, printAnswer, targetOf, type VisitOptions } from './shared.js';

const SHOWN_BY_DEFAULT = 25;

export function registerTools(mcp: Command): void {
  defineVisit(mcp, 'tools [SERVER] [-- COMMAND...]', "list a server's tools", 'trvs mcp tools docs -n 100')
    .option(
      '-n, --limit <count>',
      'how many to show; 0 for all (default: 25, and all with --json)',
      integerBetween(0, 1e9),
    )
    .action(listTools);
}

async function listTools(words: string[], options: VisitOptions & { limit?: number }): Promise<void> {
  const target = await targetOf(words);
  const { visit, verdictLine } = await import('../../../mcp/visit.js');
  const { excerpt } = await import('../../../mcp/fault.js');
  const { maskedData } = await import('../../../mcp/masking.js');
  const { verdict, value: all } = await visit(target, await accessOf(options), (session) =>
    session.definitions(),
  );
  if (!all) return printAnswer(options, verdict, () => [verdictLine(verdict)]);

  const limit = options.limit ?? (options.json ? 0 : SHOWN_BY_DEFAULT);
  const tools = all.slice(0, limit || undefined);
  const omitted = all.length - tools.length;
  const document = { ...verdict, omitted, tools: maskedData(tools) };
  await printAnswer(options, document, () => {
    const width = tools.reduce((most, { name }) => Math.min(40, Math.max(most, name.length)), 0);
    const rows = tools.map(({ name, description = '' }) => {
      const [firstLine = ''] = description.trim().split(/[\r\n]/, 1);
      return `  ${excerpt(name).padEnd(width)}  ${excerpt(firstLine)}`.trimEnd();
    });
    const rest = omitted > 0 ? [`… ${omitted} more left out; -n ${all.length} shows all`] : [];
    return [verdictLine(verdict), ...rows, ...rest];
  });
}
