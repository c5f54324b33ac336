import type { FastifyReply, FastifyRequest } from 'fastify';
import type * as z from 'zod';
import { describeIssue } from '../core/documents.js';
import { TrvsError } from '../core/errors.js';

export type Request = FastifyRequest<{ Params: Record<string, string> }>;

/** One entry both serves a request and describes it in the OpenAPI document. */
export interface Route<Body = unknown> {
  method: 'GET' | 'POST' | 'DELETE';
  paths: string[];
  summary: string;
  body?: z.ZodType<Body>;
  /** The request headers that it reads, and whether each is needed. */
  headers?: Record<string, boolean>;
  /** 200 and JSON, unless given. */
  status?: number;
  mediaType?: string;
  /** Answers without the token. */
  isPublic?: boolean;
  handle(body: Body, request: Request, reply: FastifyReply): unknown;
}

/** A protocol's routes, and its way of telling an error. */
export interface Wire {
  name: string;
  routes: Route[];
  refuse?(error: TrvsError): { status: number; body: unknown };
}

export function route<Body>(definition: Route<Body>): Route {
  return definition;
}

export function readBody<Body>(schema: z.ZodType<Body>, body: unknown): Body {
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  const issue = parsed.error.issues[0] as z.core.$ZodIssue;
  const problem = describeIssue(issue).slice(0, 500).toWellFormed();
  throw new TrvsError('ORS_BAD_REQUEST', `The request's body does not fit this route. ${problem}.`, {
    body_path: issue.path.map(String),
  });
}
