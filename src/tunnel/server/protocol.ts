import { randomUUID } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { trvsVersion } from '../../core/locations.js';
import {
  checkAccess,
  checkLegacyVersion,
  checkMediaTypes,
  checkModernRequest,
  isModern,
} from './enforcement.js';
import type { Issuer } from './issuer.js';
import { getPrompt, PROMPTS, RESOURCES, readResource, TEMPLATES } from './offers.js';
import type { ServerSettings } from './settings.js';
import { TOOLS, Toolbox } from './tools.js';
import {
  type Arrival,
  isObject,
  type Json,
  LEGACY_VERSIONS,
  type Message,
  MODERN_VERSION,
  RefusedRequest,
  type Reply,
  RPC_CODE,
  resultOf,
} from './wire.js';

interface LegacySession {
  version: string;
  initialized: boolean;
}

const SERVER_INFO = { name: 'trvs-tunnel', version: trvsVersion() };
const NOT_CACHED = { ttlMs: 0, cacheScope: 'private' };
const ACCEPTED: Reply = { status: 202 };
/** A stdio server has one session: its process. */
const STDIO_SESSION = 'stdio';

function sessionId(headers?: IncomingHttpHeaders): string | undefined {
  return headers ? headers['mcp-session-id']?.toString() : STDIO_SESSION;
}

/** The healthy, strict server of both eras. It throws a RefusedRequest at whatever a client gets wrong. */
export class Protocol {
  readonly #sessions = new Map<string | undefined, LegacySession>();
  readonly #tools = new Toolbox();

  constructor(
    private readonly settings: ServerSettings,
    private readonly issuer?: Issuer,
  ) {}

  serve({ verb, headers }: Arrival, request: Message): Reply {
    const { era = 'legacy' } = this.settings;
    if (headers) {
      checkAccess(headers, this.settings, (token) => this.issuer?.admits(token, request.method) ?? false);
      if (verb !== 'POST') return this.#serveOtherVerb(verb, headers);
      checkMediaTypes(headers);
    }
    if (request.defect) throw request.defect;
    const modern = era === 'modern' || (era === 'both' && isModern(request));
    return modern ? this.#serveModern(request, headers) : this.#serveLegacy(request, headers);
  }

  endSession(headers?: IncomingHttpHeaders): void {
    this.#sessions.delete(sessionId(headers));
  }

  get #capabilities(): Json {
    return { ...(this.settings.tools !== false && { tools: {} }), resources: {}, prompts: {}, logging: {} };
  }

  get #keepsSessions(): boolean {
    return this.settings.session !== false && this.settings.era !== 'modern';
  }

  #serveOtherVerb(verb: string | undefined, headers: IncomingHttpHeaders): Reply {
    if (verb !== 'DELETE' || !this.#keepsSessions) return { status: 405, headers: { allow: 'POST' } };
    this.#session(headers);
    this.endSession(headers);
    return { status: 204 };
  }

  #serveModern(request: Message, headers?: IncomingHttpHeaders): Reply {
    if (request.method === undefined)
      throw new RefusedRequest('message', 400, 'This era takes no responses.');
    if (request.id === undefined) return ACCEPTED;
    checkModernRequest(request, headers);
    const result =
      request.method === 'server/discover'
        ? { supportedVersions: [MODERN_VERSION], capabilities: this.#capabilities }
        : this.#operate(request, 404);
    return {
      message: resultOf(request, {
        resultType: 'complete',
        ...result,
        ...(!['tools/call', 'prompts/get'].includes(request.method) && NOT_CACHED),
        _meta: { 'io.modelcontextprotocol/serverInfo': SERVER_INFO },
      }),
    };
  }

  #serveLegacy(request: Message, headers?: IncomingHttpHeaders): Reply {
    if (request.method === 'initialize') return this.#initialize(request, headers);
    const session = this.#keepsSessions ? this.#session(headers) : undefined;
    if (headers) checkLegacyVersion(headers, session?.version);
    if (session && request.method === 'notifications/initialized') session.initialized = true;
    if (request.id === undefined || request.method === undefined) return ACCEPTED;
    if (request.method === 'ping') return { message: resultOf(request, {}) };
    if (session && !session.initialized) {
      throw new RefusedRequest('initialized', 400, 'Send notifications/initialized before other requests.');
    }
    const result = request.method === 'logging/setLevel' ? {} : this.#operate(request, 200);
    return { message: resultOf(request, result) };
  }

  #initialize(request: Message, headers?: IncomingHttpHeaders): Reply {
    const { protocolVersion, capabilities, clientInfo } = request.params;
    const isComplete = typeof protocolVersion === 'string' && isObject(capabilities) && isObject(clientInfo);
    if (request.id === undefined || !isComplete) {
      const problem =
        'initialize needs an id, and protocolVersion, capabilities and clientInfo in its params.';
      throw new RefusedRequest('initialize', 400, problem, RPC_CODE.invalidParams);
    }
    if (headers?.['mcp-session-id'] !== undefined) {
      throw new RefusedRequest(
        'session',
        400,
        'initialize starts a new session: send no Mcp-Session-Id with it.',
      );
    }
    const version = LEGACY_VERSIONS.find((known) => known === protocolVersion) ?? LEGACY_VERSIONS[0];
    const result = { protocolVersion: version, capabilities: this.#capabilities, serverInfo: SERVER_INFO };
    if (!this.#keepsSessions) return { message: resultOf(request, result) };
    const id = headers ? randomUUID() : STDIO_SESSION;
    this.#sessions.set(id, { version: version as string, initialized: false });
    return { message: resultOf(request, result), headers: { 'mcp-session-id': id } };
  }

  #session(headers?: IncomingHttpHeaders): LegacySession {
    const id = sessionId(headers);
    if (id === undefined) throw new RefusedRequest('session', 400, 'The Mcp-Session-Id header is missing.');
    const session = this.#sessions.get(id);
    if (!session) throw new RefusedRequest('session', 404, 'No such session is open: send initialize.');
    return session;
  }

  /** The eras give an unknown method different HTTP statuses. */
  #operate({ method, params }: Message, unknownMethodStatus: number): Json {
    const hasTools = this.settings.tools !== false;
    if (hasTools && method === 'tools/list') return { tools: TOOLS };
    if (hasTools && method === 'tools/call') return this.#tools.call(params);
    if (method === 'resources/list') return { resources: RESOURCES };
    if (method === 'resources/templates/list') return { resourceTemplates: TEMPLATES };
    if (method === 'resources/read') return readResource(params);
    if (method === 'prompts/list') return { prompts: PROMPTS };
    if (method === 'prompts/get') return getPrompt(params);
    throw new RefusedRequest('method', unknownMethodStatus, 'Method not found', RPC_CODE.methodNotFound);
  }
}
