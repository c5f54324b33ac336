import type { Command } from 'commander';
import { TrvsError } from '../../../core/errors.js';
import { type Capability, LISTS_BY_CAPABILITY } from '../../../mcp/catalog.js';
import { integerBetween } from '../../command.js';
import { accessOf, defineVisit, printAnswer, targetOf, type VisitOptions } from './shared.js';

interface ListOptions extends VisitOptions {
  limit?: number;
  name?: string;
}

const SHOWN_BY_DEFAULT = 25;

const LISTS: [Capability, string, string][] = [
  ['tools', "list a server's tools, with their parameters", 'docs -n 100\ntrvs mcp tools docs --name search'],
  ['resources', "list a server's resources and templates", 'docs'],
  ['prompts', "list a server's prompts, with their arguments", 'docs'],
];

export function registerLists(mcp: Command): void {
  for (const [capability, summary, example] of LISTS) {
    defineVisit(mcp, `${capability} [SERVER] [-- COMMAND...]`, summary, `trvs mcp ${capability} ${example}`)
      .option(
        '-n, --limit <count>',
        'how many to show; 0 for all (default: 25, and all with --json)',
        integerBetween(0, 1e9),
      )
      .option('--name <name>', 'show only this one, in full')
      .action((words: string[], options: ListOptions) => list(capability, words, options));
  }
}

async function list(capability: Capability, words: string[], options: ListOptions): Promise<void> {
  const target = await targetOf(words, options);
  const { visit, verdictLine } = await import('../../../mcp/visit.js');
  const { itemLines } = await import('../../../mcp/item-lines.js');
  const { maskedData } = await import('../../../mcp/masking.js');
  const access = { ...(await accessOf(options)), lists: capability };
  const { verdict, value: catalog } = await visit(target, access, ({ catalog }) => catalog);
  if (!catalog) return printAnswer(options, verdict, () => [verdictLine(verdict)]);

  const limit = options.limit ?? (options.json ? 0 : SHOWN_BY_DEFAULT);
  const isChosen = ({ name }: { name: string }): boolean =>
    options.name === undefined || name === options.name;
  const lists = LISTS_BY_CAPABILITY[capability].map((name) => {
    const all = ((catalog[name] ?? []) as { name: string }[]).filter(isChosen);
    return { name, count: all.length, items: maskedData(all.slice(0, limit || undefined)) };
  });
  const longest = Math.max(...lists.map(({ count }) => count));
  if (longest === 0 && options.name !== undefined) {
    const advice = `See \`trvs mcp ${capability}\`.`;
    throw new TrvsError(
      'USAGE_INVALID',
      `None of the server's ${capability} is named "${options.name}". ${advice}`,
    );
  }
  const omitted = lists.reduce((sum, { count, items }) => sum + count - items.length, 0);
  const document = {
    ...verdict,
    omitted,
    ...Object.fromEntries(lists.map(({ name, items }) => [name, items])),
  };
  await printAnswer(options, document, () => [
    verdictLine(verdict),
    ...lists.flatMap(({ name, items }) => itemLines(name, items, options.name !== undefined)),
    ...(longest === 0 ? [`The server has no ${capability}.`] : []),
    ...(omitted > 0 ? [`… ${omitted} more left out; -n ${longest} shows all`] : []),
  ]);
}
