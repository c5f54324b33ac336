import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { beforeEach, expect, test, vi } from 'vitest';
import { discover } from '../../src/mcp/oauth/discovery.js';
import { logOut } from '../../src/mcp/oauth/logout.js';
import { loginFile, readLogin } from '../../src/mcp/oauth/store.js';
import { CLI, trvs } from '../support/cli.js';
import { scratch } from '../support/files.js';
import { clientKey, protectedServer } from './support/issuer.js';
import { ACCESS, check, ownHome } from './support/server.js';

beforeEach(() => {
  ownHome();
  vi.stubEnv('BROWSER', `${import.meta.dirname}/support/browser.mjs`);
});

const rewriteLogin = (url, fields) =>
  fs.writeFileSync(loginFile(url), JSON.stringify({ ...readLogin(url), ...fields }));

test('a login at oidc-provider, refreshes that race, and a logout', async () => {
  const { url, grants, provider } = await protectedServer();
  const login = await trvs(['mcp', 'login', url, '--trace']);
  expect(login).toMatchObject({ code: 0, stdout: expect.stringMatching(/^mcp GREEN .* auth=oauth\n$/) });
  const first = readLogin(url);
  expect(fs.statSync(loginFile(url)).mode & 0o777).toBe(0o600);
  for (const token of [first.access_token, first.refresh_token]) expect(login.stderr).not.toContain(token);

  rewriteLogin(url, { renew_at: 0 });
  const racers = await Promise.all([1, 2, 3, 4].map(() => trvs(['mcp', 'check', url])));
  expect(racers.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(grants).toEqual(['authorization_code', 'refresh_token']);

  rewriteLogin(url, { access_token: 'withdrawn-early' });
  expect(await check(url)).toMatchObject({ ok: true, auth: 'oauth' });
  expect(grants).toHaveLength(3);

  const last = readLogin(url);
  expect(await logOut(new URL(url), ACCESS)).toEqual({ removed: true, revoked: true });
  expect(await provider.RefreshToken.find(last.refresh_token)).toBeUndefined();
  expect(await check(url)).toMatchObject({ gate: 2, layer: 'auth', auth: 'none' });

  // A stored token is no green.
  fs.writeFileSync(loginFile(url), JSON.stringify(last));
  expect(await check(url)).toMatchObject({
    ok: false,
    layer: 'auth',
    cause: expect.stringContaining('invalid_grant'),
  });
});

test.each([
  ['another state', { state: 'other' }, /state is not the one/],
  ['another issuer', { iss: 'https://other.test' }, /Issuer mismatch/],
  ['a refusal', { code: '', error: 'access_denied' }, /refused the login: access_denied/],
  ['a code that was never issued', {}, /exchanging the code failed: invalid_grant/],
])('a pasted address with %s stores nothing', async (_, fields, cause) => {
  const { url, issuer } = await protectedServer();
  const child = spawn(process.execPath, [CLI, 'mcp', 'login', url, '--no-browser']);
  createInterface({ input: child.stderr }).on('line', (line) => {
    if (!line.startsWith(issuer)) return;
    const asked = new URL(line).searchParams;
    const answer = new URLSearchParams({
      code: 'made-up',
      state: asked.get('state'),
      iss: issuer,
      ...fields,
    });
    child.stdin.write(`${asked.get('redirect_uri')}?${answer}\n`);
  });
  const [[output], [code]] = await Promise.all([once(child.stdout, 'data'), once(child, 'close')]);
  expect([code, `${output}`]).toEqual([1, expect.stringMatching(cause)]);
  expect(readLogin(url)).toBeUndefined();
});

test.each([
  [{ advertised: { code_challenge_methods_supported: undefined } }, /PKCE/],
  [{ advertised: { issuer: 'https://other.test' } }, /Issuer mismatch/],
  [{ advertised: { token_endpoint: 'http://other.test/token' } }, /neither HTTPS nor on loopback/],
  [{ described: { resource: 'https://other.test/mcp' } }, /another resource/],
  [{ described: { authorization_servers: [] } }, /names no authorization server/],
])('discovery refuses %j', async (changes, cause) => {
  await expect(discover(new URL((await protectedServer(changes)).url), ACCESS)).rejects.toThrow(cause);
});

test('the probe reports the metadata, and sends no credential', async () => {
  const { url, issuer, seen } = await protectedServer();
  const { json } = await trvs(['mcp', 'login', url, '--probe', '--json'], {
    env: { MCP_BEARER_TOKEN: 'not-for-this' },
  });
  expect(json).toMatchObject({
    ok: true,
    asks_for_credential: true,
    issuer,
    scope: 'mcp',
    pkce_methods: ['S256'],
  });
  expect(JSON.stringify(seen)).not.toContain('not-for-this');
});

test.each([
  ['as it is stored now', () => {}],
  [
    'that was stored without the endpoint',
    (url) => rewriteLogin(url, { metadata: { issuer: readLogin(url).metadata.issuer } }),
  ],
])('a login %s is revoked at an issuer with OpenID discovery alone', async (_, change) => {
  const { url, provider } = await protectedServer({ onlyOpenId: true });
  await trvs(['mcp', 'login', url]);
  const { refresh_token } = readLogin(url);
  expect(await provider.RefreshToken.find(refresh_token)).toBeDefined();
  change(url);
  expect(await logOut(new URL(url), ACCESS)).toEqual({ removed: true, revoked: true });
  expect(await provider.RefreshToken.find(refresh_token)).toBeUndefined();
});

test('a logout that the issuer refuses says so, and why', async () => {
  const { url } = await protectedServer();
  await trvs(['mcp', 'login', url]);
  rewriteLogin(url, { client: { client_id: 'nobody' } });
  expect((await trvs(['mcp', 'logout', url])).stdout).toMatch(/did not revoke it: .*401.*invalid_client/);
  expect(readLogin(url)).toBeUndefined();
});

test.each(['by-secret', 'by-key'])(
  'client credentials %s log in, renew and revoke, with no browser',
  async (id) => {
    // An issuer for machines alone need not have the code flow.
    const advertised = { authorization_endpoint: undefined, code_challenge_methods_supported: undefined };
    const { url, grants, provider, seen } = await protectedServer({ advertised });
    const keyFile = `${scratch()}/key.pem`;
    fs.writeFileSync(keyFile, clientKey.privateKey.export({ type: 'sec1', format: 'pem' }));
    const proof = id === 'by-key' ? ['--client-key', keyFile] : ['--client-credentials'];
    const env = { MCP_CLIENT_SECRET: 'the-machine-secret', BROWSER: 'false' };

    const login = await trvs(['mcp', 'login', url, '--client-id', id, ...proof, '--trace'], { env });
    expect(login).toMatchObject({ code: 0, stdout: expect.stringContaining('auth=oauth') });
    expect(login.stderr).not.toMatch(/the-machine-secret|client_assertion=ey/);
    expect(seen.findLast(({ method }) => method === 'initialize').body).toContain('oauth-client-credentials');

    rewriteLogin(url, { renew_at: 0 });
    expect((await check(url)).cause).toBeNull();
    expect(grants).toEqual(['client_credentials', 'client_credentials']);
    const { access_token } = readLogin(url);
    expect(await logOut(new URL(url), ACCESS)).toEqual({ removed: true, revoked: true });
    expect(await provider.ClientCredentials.find(access_token)).toBeUndefined();
  },
);

test.each([
  ['a wrong secret', ['--client-credentials'], 'wrong-secret', 1, /gate1 auth: .*invalid_client/],
  ['no secret', ['--client-credentials'], '', 2, /needs --client-id, and either its secret/],
  ['a file that is no key', ['--client-key', CLI], '', 1, /gate1 auth: .*cannot be read as a private key/],
])('client credentials with %s store nothing', async (_, words, secret, code, said) => {
  const { url } = await protectedServer();
  const env = { MCP_CLIENT_SECRET: secret };
  const login = await trvs(['mcp', 'login', url, '--client-id', 'by-secret', ...words], { env });
  expect([login.code, login.stdout + login.stderr]).toEqual([code, expect.stringMatching(said)]);
  expect(readLogin(url)).toBeUndefined();
});
