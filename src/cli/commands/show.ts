import type { Command } from 'commander';
import { TrvsError } from '../../core/errors.js';
import { defineCommand, type JsonOption } from '../command.js';
import { printResult } from '../output.js';

async function show(given: string, options: JsonOption & { full?: boolean }): Promise<void> {
  const { episodeFolders } = await import('../../evidence/verify.js');
  const { explainEpisode } = await import('../../viewer/explain/explanation.js');
  const { renderForTerminal } = await import('../../viewer/terminal.js');
  const folders = episodeFolders(given);
  if (folders.length > 1) {
    const message = `${given} holds ${folders.length} episodes. Name one of them, or browse them all with trvs view.`;
    throw new TrvsError('USAGE_INVALID', message);
  }
  const episode = await explainEpisode(folders[0] as string);
  const color = Boolean(process.stdout.isTTY && process.stdout.hasColors());
  if (options.json) printResult(options, episode, () => []);
  else process.stdout.write(renderForTerminal(episode, { full: options.full ?? false, color }));
  if (episode.damaged) process.exitCode = 1;
}

export function registerShow(program: Command): void {
  defineCommand(
    program,
    'show <episode>',
    'explain why an episode got its reward',
    'trvs show evidence/episode-3f9a*',
  )
    .option('--full', 'do not shorten long diffs, logs and steps')
    .action(show);
}
