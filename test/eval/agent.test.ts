import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { pack } from '../../src/authoring/pack.js';
import { verifyEpisode } from '../../src/evidence/verify.js';
import { trvs } from '../support/cli.js';
import { packToy, toyTask, writeSource } from '../support/environment.js';
import { scratch, writeFiles } from '../support/files.js';
import { everythingIn, FIXES, runLocally } from './support.js';

const JS_FIX = `require('node:fs').writeFileSync('answer.sh', 'answer=2\\n')`;
const PY_FIX = `open('answer.sh', 'w').write('answer=2\\n')`;
const startedIn = process.cwd();

let pkg: string;
beforeAll(async () => {
  pkg = await packToy();
});
afterEach(() => {
  process.chdir(startedIn);
  vi.unstubAllEnvs();
});

/** Makes a folder of these files the current one. Those that start with #! can be run. */
function workIn(files) {
  const folder = writeFiles(scratch(), files);
  for (const [name, text] of Object.entries(files))
    if (text.startsWith('#!')) fs.chmodSync(path.join(folder, name), 0o755);
  process.chdir(folder);
  return folder;
}

describe('ways to give an agent', () => {
  const ways = {
    'a script that loads a neighbour and a package': [
      ['node', '--no-warnings', 'agent.js'],
      {
        'package.json': '{"type": "module"}',
        'agent.js': `import './lib/step.js';`,
        'lib/step.js': `import 'fixer';`,
        'node_modules/fixer/index.js': JS_FIX,
      },
    ],
    'an executable that reads a file beside it': [
      ['./my agent.sh'],
      {
        'my agent.sh': '#!/usr/bin/env bash\ncp "$(dirname "$0")/fix.txt" answer.sh\n',
        'fix.txt': 'answer=2\n',
      },
    ],
    'Python with modules of its own': [
      ['/usr/bin/python3', '-u', 'agent.py'],
      { 'agent.py': 'import os, steps.go', 'steps/go.py': 'from fixer import *', 'fixer.py': PY_FIX },
    ],
    'a script behind a launcher that trvs does not know': [
      ['setsid', '--wait', 'node', 'agent.js'],
      { 'agent.js': `require('./fix')`, 'fix.js': JS_FIX },
    ],
    'a Python module': [['/usr/bin/python3', '-m', 'agent'], { 'agent/__main__.py': PY_FIX }],
    'shell text': [
      ['bash', '-ec', 'cat >/dev/null; X=1 timeout 60 node "agent.js" && true'],
      { 'agent.js': JS_FIX },
    ],
    'a script named like a file of the task': [['sh', 'answer.sh'], { 'answer.sh': FIXES }],
    "shell text that goes on to run the task's own file": [
      ['sh', '-c', 'timeout -s KILL 59.5 sh agent.sh && . ./answer.sh'],
      { 'agent.sh': FIXES, 'answer.sh': 'echo from the host' },
    ],
    'a file as an argument, beside one of the task': [
      ['cp', 'fix.txt', 'answer.sh'],
      { 'fix.txt': 'answer=2\n', 'answer.sh': "the host's" },
    ],
  };
  test.each(Object.keys(ways))('%s', async (way) => {
    const [agent, files] = ways[way];
    workIn(files);
    expect(await runLocally(pkg, agent)).toMatchObject({ log: '', reward: 1 });
  });

  test("a program that PATH finds in a version manager's folder, also from inside a script", async () => {
    const folder = workIn({
      'versions/1/lib/node_modules/fixer/cli.js': `#!/usr/bin/env node\nrequire('./fix')`,
      'versions/1/lib/node_modules/fixer/fix.js': JS_FIX,
      'versions/1/bin/.keep': '',
      'agent.sh': '#!/bin/sh\nif true; then exec fixer; fi\n',
    });
    fs.symlinkSync('../lib/node_modules/fixer/cli.js', 'versions/1/bin/fixer');
    vi.stubEnv('PATH', `${folder}/versions/1/bin:${process.env.PATH}`);
    for (const agent of [['fixer'], [`${folder}/agent.sh`]])
      expect(await runLocally(pkg, agent)).toMatchObject({ log: '', reward: 1 });
  });

  test.each([
    ['AGENT_NOT_FOUND', /no-such-program/, ['no-such-program']],
    ['AGENT_NOT_FOUND', /no-such-program/, ['sh', '-c', 'X=1 no-such-program --flag']],
    ['AGENT_NOT_FOUND', /missing\.js/, ['node', 'missing.js']],
    ['AGENT_NOT_FOUND', /chmod \+x/, ['./plain.sh']],
    ['AGENT_NOT_FOUND', /CRLF/, ['./windows.sh']],
    ['AGENT_NOT_FOUND', /no-such-shell/, ['./odd.sh']],
    ['AGENT_ENV_INVALID', /TRVS_UNSET/, ['true'], { agentEnv: ['TRVS_UNSET'] }],
    ['AGENT_MOUNT_INVALID', /does not exist/, ['true'], { agentMount: ['missing'] }],
    ['AGENT_MOUNT_INVALID', /its own/, ['true'], { agentMount: ['/'] }],
    ['KERNEL_TASK_UNKNOWN', /one of: toy/, ['true'], { task: 'other' }],
  ])('%s, %s: refused before anything is written', async (code, message, agent, options = {}) => {
    workIn({ 'plain.sh': FIXES, 'windows.sh': '#!/bin/sh\r\n', 'odd.sh': '#!/usr/bin/env no-such-shell\n' });
    await expect(runLocally(pkg, agent, { output: 'out', ...options })).rejects.toMatchObject({
      code,
      message: expect.stringMatching(message),
    });
    expect(fs.existsSync('out')).toBe(false);
  });

  test('a mount that the sandbox cannot read is refused', async () => {
    workIn({ 'closed.txt': 'x' });
    fs.chmodSync('closed.txt', 0);
    const refusal = { code: 'AGENT_UNREADABLE' };
    await expect(runLocally(pkg, FIXES, { agentMount: ['closed.txt'] })).rejects.toMatchObject(refusal);
  });
});

describe('what an agent sees', () => {
  test('the prompt, on stdin and in a file, and no hidden test', async () => {
    const { log } = await runLocally(pkg, 'cmp - "$TRVS_PROMPT" && cat "$TRVS_PROMPT"; echo "$TRVS_TASK" *');
    expect(log).toContain('Make the answer right in toy.');
    expect(log).toContain('toy README.md answer.sh\n');
  });

  test('one commit, which it may build on', async () => {
    const { log, reward } = await runLocally(pkg, `git rev-list --count HEAD; ${FIXES}; git commit -qam Fix`);
    expect([log, reward]).toEqual(['--- stdout\n1\n', 1]);
  });

  test('its own script, and nothing else of the folder', async () => {
    const folder = workIn({
      'agent.sh': 'ls -A "$1"; echo x >>"$0"',
      '.env': 'KEY=1',
      'answer.sh': 'answer=2',
    });
    const { log } = await runLocally(pkg, ['sh', 'agent.sh', folder]);
    expect(log).toMatch(/^--- stdout\nagent.sh\n--- stderr\n.*cannot create/);
  });

  test('no source, package or evidence, even under a mount or named in its command', async () => {
    const folder = workIn({ 'notes.txt': 'plain-notes', 'agent.sh': 'grep -rhs . "$@"' });
    fs.cpSync(writeSource(), 'env', { recursive: true });
    fs.chmodSync('env', 0o755);
    await pack('env', 'pkg', { proofs: 1 });
    const earlier = await runLocally('pkg', FIXES, { output: 'earlier' });
    fs.cpSync(earlier.folder, 'copied-episode', { recursive: true });
    const withheld = [];
    const options = { output: 'out', agentMount: ['.'], onWithheld: (file) => withheld.push(file) };

    const { log } = await runLocally(
      'pkg',
      ['sh', 'agent.sh', folder, `${folder}/env/solution.patch`],
      options,
    );

    expect(log.split('\n').sort()).toEqual(['', '--- stdout', 'grep -rhs . "$@"', 'plain-notes']);
    expect(withheld).toEqual([`${folder}/env/solution.patch`]);
    const refusal = { code: 'AGENT_MOUNT_INVALID' };
    await expect(runLocally('pkg', 'true', { agentMount: ['env/hidden'] })).rejects.toMatchObject(refusal);
  });

  test('the network and variables only when they are given', async () => {
    const server = http.createServer((_, response) => response.end('answer=2\n'));
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => server.close());
    const fetched = `fetch('http://127.0.0.1:${server.address().port}').then((answer) => answer.text())`;
    const agent = [
      'node',
      '-e',
      `console.log(process.env.MODE); ${fetched}.then((text) => fs.writeFileSync('answer.sh', text))`,
    ];
    vi.stubEnv('MODE', 'on');

    const closed = await runLocally(pkg, agent);
    const open = await runLocally(pkg, agent, { agentNetwork: true, agentEnv: ['MODE'] });

    expect(closed).toMatchObject({ reward: 0, log: expect.stringMatching(/undefined.*ECONNREFUSED/s) });
    expect(open).toMatchObject({ reward: 1, log: '--- stdout\non\n' });
    expect(open.receipt.execution_facts.agent.network).toBe('host');
  });
});

describe('what an agent leaves', () => {
  test.each([
    ['exit 3', {}, { termination: 'exited', exit_code: 3 }],
    ['kill -SEGV $$', {}, { termination: 'exited', exit_code: 139 }],
    ['sleep 999', { agentTimeout: 3 }, { termination: 'timed_out', exit_code: null }],
    ['yes', {}, { termination: 'over_limit', exit_code: null }],
    [
      'mkdir __pycache__; touch __pycache__/a.pyc',
      { sandbox: 'none' },
      { termination: 'exited', exit_code: 0 },
    ],
  ])('after "%s" its workspace is scored as it stands', async (ending, options, agent) => {
    const episode = await runLocally(pkg, `${FIXES}; ${ending}`, options);
    expect(episode).toMatchObject({ reward: 1, agent });
    expect(episode.receipt.evidence.patch.changed).toEqual(['answer.sh']);
    expect(episode.log.length).toBeLessThan(300_000);
  });

  test('eval-one shows why the agent failed this time, though an earlier failure was the same episode', async () => {
    const output = scratch();
    const earlier = await runLocally(pkg, 'echo earlier; exit 1', { output });
    const { code, stdout } = await trvs([
      'eval-one',
      pkg,
      '--output',
      output,
      '--',
      'sh',
      '-c',
      'echo "No key." >&2; exit 1',
    ]);
    expect(code).toBe(0);
    expect(stdout).toContain(
      `The agent exited with 1.\n  --- stderr\n  No key.\nEvidence: ${earlier.folder}\n`,
    );
  });

  test('a finding is scored, and a malformed one counts as none', async () => {
    const residency = await packToy({
      tasks: [toyTask({ reward: 'residency', solution_finding: 'finding.json' })],
      files: { 'finding.json': JSON.stringify(finding('Wrong.')) },
    });
    const leave = (text) =>
      runLocally(residency, ['sh', '-c', `${FIXES}; printf %s "$0" >"$TRVS_FINDING"`, text]);

    expect((await leave(`\ufeff${JSON.stringify(finding('Half \ud83d.'))}`)).reward).toBe(1);
    for (const text of ['{', '[]', '{"summary": 1}'])
      expect(await leave(text)).toMatchObject({
        reward: 0.25,
        log: expect.stringContaining('The finding was left out'),
      });
  });

  test("a secret's value reaches neither the log, the patch nor the finding", async () => {
    const secret = 'sk-"quoted"/é-0123456789';
    vi.stubEnv('SERVICE_KEY', secret);
    vi.stubEnv('LEVEL', '2');
    const leak = `const key = process.env.SERVICE_KEY;
      console.log(key, encodeURIComponent(key), Buffer.from(key).toString('base64')); console.error(JSON.stringify(key));
      fs.writeFileSync('answer.sh', "answer=" + process.env.LEVEL + " # " + process.env.MODEL + key + "\\n");
      fs.writeFileSync('blob', '\\0' + key); fs.symlinkSync(key, 'link');
      fs.mkdirSync(key, { recursive: true }); fs.writeFileSync(key + '/file', 'x');
      fs.writeFileSync(process.env.TRVS_FINDING, JSON.stringify({ summary: key, citations: [] }));`;
    const output = scratch();
    const agentEnv = ['SERVICE_KEY', 'LEVEL', 'MODEL=a-large-model'];

    const episode = await runLocally(pkg, ['node', '-e', leak], { output, agentEnv });

    expect(episode.reward).toBe(1);
    expect(everythingIn(output)).not.toContain('0123456789');
    expect(episode.log.match(/\[redacted SERVICE_KEY\]/g)).toHaveLength(5);
    expect(episode.log).toContain(
      'A secret was redacted in answer.sh, blob, link, [redacted SERVICE_KEY]/file,',
    );
    expect(episode.patch).toContain('+answer=2 # a-large-model[redacted SERVICE_KEY]');
    expect(episode.patch).toContain(`literal ${'\0[redacted SERVICE_KEY]'.length}\n`);
    expect((await verifyEpisode(episode.folder)).result).toBe('closed');
  });
});

function finding(summary) {
  return { summary, citations: [{ path: 'answer.sh', start_line: 1, end_line: 1, quote: 'answer=1' }] };
}
