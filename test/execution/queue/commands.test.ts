import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { trvs } from '../../support/cli.js';
import { FIX, packToy, submission, WRONG } from '../../support/environment.js';
import { scratch, writeFiles } from '../../support/files.js';
import { freePort } from './ports.js';
import { eventually, Fleet } from './support.js';

let folder: string;
beforeAll(async () => {
  folder = await packToy();
});

describe.concurrent('with --queue', () => {
  test('score needs a worker and no sandbox of its own', async ({ onTestFinished }) => {
    const fleet = await Fleet.start(onTestFinished, { password: 'hunter2' });
    const rows = [FIX, WRONG].map((model_patch) => JSON.stringify({ instance_id: 'toy', model_patch }));
    const home = writeFiles(scratch(), { 'rows.jsonl': rows.join('\n') });
    const queue = ['--queue', `redis://127.0.0.1:${fleet.port}`];
    const words = ['score', folder, `${home}/rows.jsonl`, '--output', `${home}/out`, '--json', ...queue];
    // No sandbox can start with a file in the place of its layer cache.
    const env = { TRVS_QUEUE_PASSWORD: 'hunter2', XDG_CACHE_HOME: path.join(home, 'rows.jsonl') };

    const alone = await trvs([...words, '--queue-wait', '3'], { env });
    expect([alone.code, alone.json.error.code]).toEqual([2, 'QUEUE_NO_WORKER']);

    const worker = await fleet.worker(folder);
    const scored = await trvs(words, { env });
    expect(scored.code).toBe(0);
    expect(scored.json.summary).toMatchObject({ episodes: 2, mean_reward: 0.5 });
    expect((await worker.stop()).completed).toBe(2);
  });

  test('serve tells the client and the log that no worker is there, then uses one', async (context) => {
    const fleet = await Fleet.start(context.onTestFinished, { password: 'hunter2' });
    const port = await freePort();
    const words = ['serve', folder, '--ors', '--output', scratch(), '--port', `${port}`, '--queue-wait', '3'];
    const front = await fleet.command(words, /Listening/);
    const post = async (route, body) => {
      const request = { method: 'POST', headers: { 'content-type': 'application/json' } };
      const url = `http://127.0.0.1:${port}/ors/v1/sessions${route}`;
      return (await fetch(url, { ...request, body: JSON.stringify(body) })).json();
    };
    const submit = async () => {
      const { session_id } = await post('', { task_id: 'toy' });
      return post(`/${session_id}/call_tool`, { tool: 'submit_candidate', arguments: submission(FIX) });
    };

    const refused = await submit();
    expect(refused).toMatchObject({ reward: null, metadata: { status: 'error' } });
    expect(refused.blocks[0].text).toContain('QUEUE_NO_WORKER');
    expect(refused.blocks[0].text).not.toContain('127.0.0.1');

    await fleet.worker(folder);
    await eventually(async () => expect((await submit()).reward).toBe(1));
    front.signal('SIGTERM');
    expect(await front.exited).toBe(0);
    expect(front.stderr).toContain('No matching worker');
    expect(front.stdout + front.stderr).not.toContain('hunter');
  });
});
