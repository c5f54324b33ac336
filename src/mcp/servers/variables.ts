import fs from 'node:fs';
import os from 'node:os';
import { parseEnv } from 'node:util';
import { codeOf } from '../../core/errors.js';
import { decodeText } from '../../core/text.js';
import { Fault } from '../fault.js';
import { isSecretName, keepSecret } from '../masking.js';
import type { ServerEntry } from './store.js';

// Claude writes ${NAME} and ${NAME:-default}; Cursor and VS Code, ${env:NAME}; VS Code, ${input:id}.
const VARIABLE = /\$\{(?:(env|input):([^}]+)|(\w+)(?::-([^}]*))?)\}/g;

/** A copy of an entry with `change` applied to each of its texts. */
export function mapTexts<T extends object>(entry: T, change: (text: string) => string): T {
  return JSON.parse(JSON.stringify(entry), (_, value) => (typeof value === 'string' ? change(value) : value));
}

export function expand(text: string): string {
  return text.replace(VARIABLE, (_, scope, scoped, plain, fallback) => {
    if (plain === 'userHome') return os.homedir();
    // An editor would prompt for an input; here it comes from the environment.
    const name =
      scope === 'input' ? `MCP_INPUT_${scoped.replace(/\W/g, '_').toUpperCase()}` : (scoped ?? plain);
    const value = process.env[name] || fallback;
    if (value === undefined) throw new Fault('auth', `the server's settings need ${name}, which is not set`);
    if (scope === 'input' || isSecretName(name)) keepSecret(value);
    return value;
  });
}

function readEnvFile(file: string): Record<string, string> {
  try {
    return parseEnv(decodeText(fs.readFileSync(file))) as Record<string, string>;
  } catch (error) {
    throw new Fault(
      'auth',
      `the saved server needs the envFile ${file}, which cannot be read (${codeOf(error)})`,
    );
  }
}

/** Fills in a saved entry from the environment. A missing value is a fault at gate 1. */
export function expandEntry<T extends ServerEntry>(saved: T): T {
  const entry = mapTexts(saved, expand);
  if (!('command' in entry) || !entry.envFile) return entry;
  return { ...entry, env: { ...readEnvFile(entry.envFile), ...entry.env } };
}
