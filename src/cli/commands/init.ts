import { type Command, Option } from 'commander';
import { plural, shellWord } from '../../core/text.js';
import { defineCommand, type JsonOption } from '../command.js';
import { printResult } from '../output.js';

const TEMPLATES = ['evidence-residency', 'residency-repair'];

export function registerInit(program: Command): void {
  defineCommand(
    program,
    'init <dir>',
    'start an environment from a template',
    'trvs init my-env && trvs pack my-env my-pkg',
  )
    .addOption(new Option('--template <name>', 'the template').choices(TEMPLATES).default(TEMPLATES[0]))
    .action(async (folder: string, options: JsonOption & { template: string }) => {
      const { initEnvironment } = await import('../../authoring/templates.js');
      const files = await initEnvironment(folder, options.template);
      printResult(options, { folder, template: options.template, files }, () => [
        `Wrote ${plural(files.length, 'file')} to ${folder}, from the template ${options.template}.`,
        `Next: trvs pack ${shellWord(folder)} PKG`,
      ]);
    });
}
