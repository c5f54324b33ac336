import type { Command } from 'commander';
import { defineCommand, type JsonOption } from '../command.js';
import { printResult } from '../output.js';

export function registerDoctor(program: Command): void {
  defineCommand(
    program,
    'doctor',
    'try the sandbox, and list the limits and toolchains here',
    'trvs doctor',
  ).action(async (options: JsonOption) => {
    const { diagnoseHost } = await import('../../execution/diagnosis.js');
    const { host } = await import('../../ecosystems/registry.js');
    const checks = await diagnoseHost(host);
    const ok = checks.every(({ state }) => state !== 'fail');
    printResult(options, { ok, checks }, () => [
      ...checks.flatMap(({ name, state, found, remedy }) => [
        `${state.padEnd(7)}${name.padEnd(9)}${found}`,
        ...(remedy ? [`${' '.repeat(16)}${remedy}`] : []),
      ]),
      ok ? 'This host can score patches.' : 'This host cannot score patches, except with --sandbox none.',
    ]);
    process.exitCode = ok ? 0 : 1;
  });
}
