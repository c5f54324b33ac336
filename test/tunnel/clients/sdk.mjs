// The official SDK's client with nothing added: sdk.mjs ACTION TARGET TIMEOUT_MS TOKEN [NAME ARGS]
import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from '@modelcontextprotocol/client';

async function transportFor(action, target, token) {
  if (action !== 'stdio') {
    const requestInit = { headers: { authorization: `Bearer ${token}` } };
    return new StreamableHTTPClientTransport(new URL(target), { requestInit });
  }
  const { StdioClientTransport } = await import('@modelcontextprotocol/client/stdio');
  return new StdioClientTransport({ command: target, stderr: 'ignore' });
}

/** Lets the SDK go as far as the redirect to the browser. */
async function probe(target) {
  const redirectUrl = 'http://127.0.0.1/never-opened';
  let address;
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    clientInformation: () => ({ client_id: 'bare-sdk' }),
    tokens: () => undefined,
    saveCodeVerifier: () => {},
    redirectToAuthorization: (url) => {
      address = url.href;
    },
  };
  const transport = new StreamableHTTPClientTransport(new URL(target), { authProvider });
  await new Client({ name: 'bare-sdk', version: '1' }).connect(transport).catch((error) => {
    if (!address) throw error;
  });
  return address;
}

/** A transport that has been through a login. The issuer approves at once, so no browser is needed. */
async function loggedIn(target) {
  const kept = {};
  const redirectUrl = 'http://127.0.0.1/never-opened';
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    async redirectToAuthorization(url) {
      kept.answer = new URL((await fetch(url, { redirect: 'manual' })).headers.get('location')).searchParams;
    },
  };
  for (const name of ['clientInformation', 'tokens', 'codeVerifier', 'discoveryState']) {
    authProvider[name] = () => kept[name];
    authProvider[`save${name[0].toUpperCase()}${name.slice(1)}`] = (value) =>
      void Object.assign(kept, { [name]: value });
  }
  const transport = () => new StreamableHTTPClientTransport(new URL(target), { authProvider });
  const first = transport();
  await new Client({ name: 'bare-sdk', version: '1' }).connect(first).catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
  await first.finishAuth(kept.answer);
  return transport();
}

async function listAll(client, options) {
  const { tools, resources, prompts } = client.getServerCapabilities();
  return {
    ...(tools && (await client.listTools(undefined, options))),
    ...(resources && (await client.listResources(undefined, options))),
    ...(resources && (await client.listResourceTemplates(undefined, options))),
    ...(prompts && (await client.listPrompts(undefined, options))),
  };
}

async function use([action, target, timeoutText, token, name, args]) {
  if (action === 'probe') return probe(target);
  const options = { timeout: Number(timeoutText) };
  const client = new Client({ name: 'bare-sdk', version: '1' }, { versionNegotiation: { mode: 'auto' } });
  try {
    await client.connect(
      await (action === 'login' ? loggedIn(target) : transportFor(action, target, token)),
      options,
    );
    if (action === 'list-all') return await listAll(client, options);
    if (action === 'read') return await client.readResource({ uri: name }, options);
    if (action === 'prompt') return await client.getPrompt({ name, arguments: JSON.parse(args) }, options);
    const tools = await client.listTools(undefined, options);
    return action === 'call' ? await client.callTool({ name, arguments: JSON.parse(args) }, options) : tools;
  } finally {
    await client.close();
  }
}

export async function runSdk(words) {
  try {
    const result = await use(words);
    return { exitCode: result.isError ? 1 : 0, stdout: JSON.stringify(result) };
  } catch (error) {
    return { exitCode: 1, stdout: error.message };
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { exitCode, stdout } = await runSdk(process.argv.slice(2));
  process.stdout.write(`${stdout}\n`, () => process.exit(exitCode));
}
