// Pulls, with the real skopeo and a registry on loopback.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { ARCHITECTURE } from '../../src/toolchain/image/manifest.js';
import { trvs } from '../support/cli.js';
import { scratch, writeFiles } from '../support/files.js';
import { blobFile, gzipOf, putImage, putList, systemLayer, tarOf, zstdOf } from '../support/images.js';

const folder = scratch();
const system = gzipOf(systemLayer());
const first = putImage(folder, 'first', [system, zstdOf(tarOf({ 'opt/name': 'first' }))]);
const second = putImage(folder, 'second', [system, { 'opt/name': 'second' }]);
putList(folder, 'latest', { mips: second, [ARCHITECTURE]: first });
const LOGIN = Buffer.from('me:secret').toString('base64');

let host;
let sent;
let tamper;

function serveBlob(response, digest) {
  const bytes = fs.readFileSync(blobFile(folder, digest));
  if (tamper?.(digest, bytes, response)) return;
  sent.push(digest);
  response.end(bytes);
}

const server = http.createServer(({ url, headers }, response) => {
  if (url.startsWith('/token'))
    return response.end(
      JSON.stringify({ token: headers.authorization === `Basic ${LOGIN}` ? 'granted' : 'guest' }),
    );
  if (headers.authorization !== 'Bearer granted') {
    const challenge = `Bearer realm="http://${host}/token",error="insufficient_scope"`;
    return response
      .writeHead(401, { 'www-authenticate': challenge, 'content-type': 'application/json' })
      .end('{"errors": [{"code": "UNAUTHORIZED", "message": "authentication required"}]}');
  }
  const [, kind, name] = /^\/v2\/team\/app\/(manifests|blobs)\/(.*)$/.exec(url) ?? [];
  const { manifests } = JSON.parse(fs.readFileSync(`${folder}/index.json`, 'utf8'));
  const found = manifests.find(({ digest, annotations }) =>
    [digest, ...Object.values(annotations)].includes(name),
  );
  if (kind === 'blobs') return serveBlob(response, name);
  if (!found) return response.writeHead(404).end();
  response
    .writeHead(200, { 'content-type': found.mediaType })
    .end(fs.readFileSync(blobFile(folder, found.digest)));
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  host = `127.0.0.1:${server.address().port}`;
});
afterAll(() => server.close().closeAllConnections());
beforeEach(() => {
  [sent, tamper] = [[], undefined];
});

/** Someone with a cache of their own, who has logged in. */
function user(env = {}) {
  const home = writeFiles(scratch(), { 'auth.json': JSON.stringify({ auths: { [host]: { auth: LOGIN } } }) });
  const own = {
    HOME: home,
    XDG_CACHE_HOME: `${home}/cache`,
    REGISTRY_AUTH_FILE: `${home}/auth.json`,
    ...env,
  };
  const run = (...words) => trvs([...words, '--json'], { cwd: home, env: own });
  const pack = (image, name, ...options) => {
    const tests = [
      { run: ['sh', '-c', `grep -q 2 answer && grep -q ${name} /opt/name`], report: 'exit-code' },
    ];
    const task = { name: 't', objective: 'Mend it.', subject: 'subject', solution: 'fix.diff', image, tests };
    writeFiles(home, {
      'env/trvs.yaml': JSON.stringify({ name: 'env', tasks: [task] }),
      'env/subject/answer': '1\n',
      'env/fix.diff': '--- a/answer\n+++ b/answer\n@@ -1 +1 @@\n-1\n+2\n',
    });
    return run('pack', 'env', 'pkg', '--proofs', '2', ...options);
  };
  return { home, run, pack };
}

const timesSent = ({ digest }) => sent.filter((one) => one === digest).length;

test('a list is pinned to its image, a shared layer comes once, and a replay pulls only when told to', async () => {
  const author = user();
  const packed = await author.pack(`${host}/team/app`, 'first');
  expect(packed).toMatchObject({ code: 0, stderr: expect.stringContaining(`pulling ${host}/team/app`) });
  const [{ episode_id }] = (await author.run('score', 'pkg', 'gold', '--output', 'out')).json.episodes;
  const receipt = JSON.parse(fs.readFileSync(`${author.home}/out/${episode_id}/receipt.json`, 'utf8'));
  expect(receipt).toMatchObject({ reward: 1, execution_facts: { toolchain: { image: first.digest } } });

  expect((await author.pack(`${host}/team/app:second`, 'second')).code).toBe(0);
  expect(timesSent(first.layers[0])).toBe(1);
  sent = [];
  const [refused] = (await user().run('verify-episode', `${author.home}/out`)).json.episodes;
  expect([refused.result, sent]).toEqual(['unavailable', []]);
  expect(refused.problems.join()).toMatch(/team\/app@sha256.*TRVS_IMAGES.*--pull/);
  expect((await user().run('verify-episode', `${author.home}/out`, '--pull')).json.summary.closed).toBe(1);
});

test('without a login the image cannot be had, and the error says to log in', async () => {
  const { json } = await user({ REGISTRY_AUTH_FILE: writeFiles(scratch(), { a: '{}' }).concat('/a') }).pack(
    `${host}/team/app`,
    'first',
  );
  expect(json.error).toMatchObject({
    code: 'IMAGE_UNAVAILABLE',
    message: expect.stringMatching(/^[^\\]*skopeo failed[^\\]*skopeo login/),
  });
});

test('a pull that is cut goes on from the layers that it has', async () => {
  const { home, pack } = user();
  const [big, small] = first.layers;
  const pulled = blobFile(`${home}/cache/trvs/layers/pull-${first.digest.slice(7)}/files`, small.digest);
  tamper = (digest, bytes, response) => {
    if (digest !== big.digest) return false;
    response.writeHead(200, { 'content-length': bytes.length }).write(bytes.subarray(0, 1000));
    const cut = setInterval(() => fs.existsSync(pulled) && response.destroy(), 20);
    return response.on('close', () => clearInterval(cut));
  };
  expect((await pack(`${host}/team/app`, 'first')).json.error.code).toBe('IMAGE_UNAVAILABLE');
  tamper = undefined;
  expect((await pack(`${host}/team/app`, 'first')).code).toBe(0);
  expect([timesSent(big), timesSent(small)]).toEqual([1, 1]);
});

test('a changed blob is refused', async () => {
  tamper = (digest, bytes, response) =>
    digest === first.layers[1].digest &&
    response.end(Buffer.from(bytes.toString('latin1').replace('first', 'other'), 'latin1'));
  expect((await user().pack(`${host}/team/app`, 'first')).json.error.code).toBe('IMAGE_DAMAGED');
});

test('a mirror stands in for the registry, and an embedded image needs neither', async () => {
  // Nothing listens on port 1.
  const author = user({ TRVS_IMAGES: `docker://${host}` });
  expect((await author.pack('127.0.0.1:1/team/app', 'first', '--embed-images')).code).toBe(0);
  sent = [];
  const { json } = await user().run('score', `${author.home}/pkg`, 'gold', '--output', 'out');
  expect([json.episodes[0].reward, sent]).toEqual([1, []]);
});
