import { beforeAll, describe, expect, test, vi } from 'vitest';
import { verifyEpisode } from '../../../src/evidence/verify.js';
import { MEND, packInteractive } from '../../kernel/interactive/support.js';
import { toyTask } from '../../support/environment.js';
import { httpClient, serve } from './support.js';

let server;
beforeAll(async () => {
  server = await serve(
    await packInteractive({ tasks: [toyTask(), toyTask({ name: 'short', budget: { steps: 1 } })] }),
  );
});

describe.each(['legacy', 'modern'])('the %s era', (era) => {
  let client;
  beforeAll(async () => {
    client = await httpClient(era, server);
  });

  async function episodeOf(task_id) {
    const { handle } = (await client.callTool({ name: 'start_episode', arguments: { task_id } }))
      .structuredContent;
    const call = (name, input, more, options) =>
      client.callTool({ name, arguments: { handle, ...input }, ...more }, options);
    return Object.assign(call, { session: server.adapter.session(handle) });
  }

  test('an agent observes, resets, edits and submits by its handle', async () => {
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name).join(' ')).toBe(
      'start_episode bash read_file write_file edit_file submit observe reset close_episode',
    );
    const call = await episodeOf('toy');
    expect(await call('bash', { command: 'rm README.md; false' })).toMatchObject({
      isError: true,
      structuredContent: { finished: false, reward: null },
    });
    expect((await call('observe')).structuredContent.changed_files).toEqual(['README.md']);
    expect((await call('reset')).structuredContent.changed_files).toEqual([]);
    await call('edit_file', MEND);
    const { reward, metadata } = (await call('submit')).structuredContent;
    expect(reward).toBe(1);
    expect((await verifyEpisode(`${server.serving.output}/${metadata.evidence_member}`)).result).toBe(
      'closed',
    );
    expect((await call('submit')).structuredContent.metadata).toEqual(metadata);
    expect((await call('bash', { command: 'true' })).structuredContent.error.code).toBe(
      'ORS_SESSION_FINISHED',
    );
  });

  test('a retried step runs once, and a repeated one twice', async () => {
    const call = await episodeOf('toy');
    const count = { command: 'echo >>/tmp/count; wc -l </tmp/count' };
    const text = async (...words) => (await call('bash', ...words)).content[0].text;
    const keyed = { _meta: { 'trvs/idempotency-key': 'a' } };
    expect([
      await text(count, keyed),
      await text(count, keyed),
      await text(count),
      await text(count),
    ]).toEqual(['1\n', '1\n', '2\n', '3\n']);
    expect(await text({ command: 'true' }, keyed)).toContain('ORS_IDEMPOTENCY_MISMATCH');

    const slow = { command: `sleep 2; ${count.command}` };
    const impatient = new AbortController();
    const abandoned = call('bash', slow, {}, { signal: impatient.signal }).catch(() => 'abandoned');
    await vi.waitFor(() => expect(call.session.working).toBe(1), { timeout: 60_000 });
    impatient.abort();
    expect([await abandoned, await text(slow)]).toEqual(['abandoned', '4\n']);
  });

  test('the step that spends the budget brings the score', async () => {
    const call = await episodeOf('short');
    expect(await call('edit_file', MEND)).toMatchObject({
      isError: false,
      structuredContent: { finished: true, reward: 1, metadata: { out_of_budget: true } },
    });
  });

  test('a closed handle is gone', async () => {
    const call = await episodeOf('toy');
    expect((await call('close_episode')).structuredContent).toEqual({ closed: true });
    expect((await call('close_episode')).structuredContent).toEqual({ closed: false });
    expect((await call('observe')).structuredContent.error.code).toBe('ORS_SESSION_UNKNOWN');
  });
});
