import { Option } from 'commander';
import { SANDBOX_KINDS, type SandboxKind } from '../execution/workspace.js';
import { integerBetween } from './command.js';

export interface ExecutionOptions {
  jobs?: number;
  sandbox: SandboxKind;
}

export function jobsOption(): Option {
  return new Option('--jobs <n>', 'test runs at a time (default: the number of cores)').argParser(
    integerBetween(1, 1024),
  );
}

export function sandboxOption(): Option {
  return new Option('--sandbox <kind>', '"none" runs candidate code with no sandbox')
    .choices(SANDBOX_KINDS)
    .default('bubblewrap');
}

export function proofsOption(): Option {
  return new Option('--proofs <n>', 'test runs with each solution (default: 10)').argParser(
    integerBetween(1, 1000),
  );
}
