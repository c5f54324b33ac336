import type os from 'node:os';

export type ErrorCode =
  | 'AGENT_ENDPOINT_FAILED'
  | 'AGENT_ENV_INVALID'
  | 'AGENT_MOUNT_INVALID'
  | 'AGENT_NOT_FOUND'
  | 'AGENT_UNREADABLE'
  | 'EPISODE_DAMAGED'
  | 'EPISODE_NOT_FOUND'
  | 'EXPORT_EMPTY'
  | 'FILE_ACCESS'
  | 'FILE_DAMAGED'
  | 'FILE_NOT_TEXT'
  | 'FILE_TOO_LARGE'
  | 'HOST_TROUBLED'
  | 'IMAGE_DAMAGED'
  | 'IMAGE_INVALID'
  | 'IMAGE_UNAVAILABLE'
  | 'INTERNAL_ERROR'
  | 'KERNEL_ARGUMENTS_FIELD'
  | 'KERNEL_ARGUMENTS_MALFORMED'
  | 'KERNEL_ARGUMENTS_TYPE'
  | 'KERNEL_ARGUMENTS_VERSION'
  | 'KERNEL_OPERATION_UNSUPPORTED'
  | 'KERNEL_OVERLOADED'
  | 'KERNEL_RUN_RESULT_MISSING'
  | 'KERNEL_RUN_RESULT_UNEXPECTED'
  | 'KERNEL_SESSION_BUSY'
  | 'KERNEL_SESSION_STATE'
  | 'KERNEL_SESSION_UNKNOWN'
  | 'KERNEL_SUBSTRATE_UNSUPPORTED'
  | 'KERNEL_TASK_UNKNOWN'
  | 'KERNEL_TOOL_UNKNOWN'
  | 'LAYER_DAMAGED'
  | 'LAYER_FILE_UNSUPPORTED'
  | 'MCP_ARGUMENTS_INVALID'
  | 'MCP_CONFIG_INVALID'
  | 'MCP_PORT_UNAVAILABLE'
  | 'MCP_RECEIPT_INVALID'
  | 'MCP_REPLAY_REFUSED'
  | 'MCP_SERVER_EXISTS'
  | 'MCP_SERVER_INVALID'
  | 'MCP_SERVER_MISSING'
  | 'MCP_SERVER_UNKNOWN'
  | 'MCP_STORE_BUSY'
  | 'ORS_BAD_REQUEST'
  | 'ORS_BODY_TOO_LARGE'
  | 'ORS_FORBIDDEN'
  | 'ORS_IDEMPOTENCY_MISMATCH'
  | 'ORS_METHOD_NOT_ALLOWED'
  | 'ORS_NOT_FOUND'
  | 'ORS_OVERLOADED'
  | 'ORS_PUBLISH_FAILED'
  | 'ORS_SESSION_BUSY'
  | 'ORS_SESSION_FINISHED'
  | 'ORS_SESSION_UNKNOWN'
  | 'ORS_SUBMISSION_FIELD'
  | 'ORS_SUBMISSION_MALFORMED'
  | 'ORS_SUBMISSION_TYPE'
  | 'ORS_SUBMISSION_VERSION'
  | 'ORS_TOOL_UNKNOWN'
  | 'ORS_UNAUTHORIZED'
  | 'OUTPUT_INSIDE_PACKAGE'
  | 'OUTPUT_PUBLISH_FAILED'
  | 'OUTPUT_UNWRITABLE'
  | 'PACKAGE_DAMAGED'
  | 'PACKAGE_NOT_FOUND'
  | 'PACKAGE_SPLIT_UNKNOWN'
  | 'PACKAGE_TARGET_IN_USE'
  | 'PACKAGE_TASK_UNKNOWN'
  | 'PREDICTIONS_EMPTY'
  | 'PREDICTIONS_MALFORMED'
  | 'PREDICTIONS_TASK_UNKNOWN'
  | 'PREDICTIONS_UNREADABLE'
  | 'QUEUE_JOB_LOST'
  | 'QUEUE_MESSAGE_INVALID'
  | 'QUEUE_NO_WORKER'
  | 'QUEUE_UNREACHABLE'
  | 'QUEUE_UNSUPPORTED'
  | 'QUEUE_URL_INVALID'
  | 'QUEUE_WORKER_FAILED'
  | 'REPOSITORY_COMMIT_MISSING'
  | 'REPOSITORY_NOT_FOUND'
  | 'REPOSITORY_UNREADABLE'
  | 'RUN_DAMAGED'
  | 'RUN_INDEX_FOREIGN'
  | 'SANDBOX_FAILED'
  | 'SANDBOX_GIT_FAILED'
  | 'SANDBOX_LAYER_LOST'
  | 'SANDBOX_UNAVAILABLE'
  | 'SERVE_CONNECTION_BROKEN'
  | 'SERVE_DRAINING'
  | 'SERVE_HOST_FAULT'
  | 'SERVE_LISTEN_FAILED'
  | 'SERVE_PORT_IN_USE'
  | 'SERVE_REMOTE_REFUSED'
  | 'SERVE_TOKEN_INVALID'
  | 'SERVE_TOKEN_MISSING'
  | 'SOURCE_EXISTS'
  | 'SOURCE_INVALID'
  | 'SOURCE_NOT_FOUND'
  | 'TASK_EXISTS'
  | 'TASK_OUT_OF_ORDER'
  | 'TASK_REFUSED'
  | 'TASK_UNSUPPORTED'
  | 'TOOLCHAIN_MISSING'
  | 'TOOLCHAIN_UNFIT'
  | 'TOOLCHAIN_UNUSABLE'
  | 'TUNNEL_CLIENT_MISSING'
  | 'TUNNEL_COMMAND_INVALID'
  | 'TUNNEL_INTERRUPTED'
  | 'TUNNEL_NOTHING_RAN'
  | 'TUNNEL_OPTIONS_CONFLICT'
  | 'TUNNEL_PORT_UNAVAILABLE'
  | 'TUNNEL_ROW_UNKNOWN'
  | 'USAGE_INVALID'
  | 'VIEW_EXPORT_REFUSED'
  | 'VIEW_FORBIDDEN'
  | 'VIEW_LISTEN_FAILED'
  | 'VIEW_NOT_FOUND';

/** The codes of the system, of Node and of libraries. Naming them makes a misspelt comparison a type error. */
type ForeignCode =
  | keyof typeof os.constants.errno
  | 'ABORT_ERR'
  | 'ENOTFOUND'
  | 'EAI_AGAIN'
  | 'ELOCKED'
  | `ERR_${string}`
  | `FST_${string}`;

/** A failure that a user can act on. The message names what is at fault and what to do next. */
export class TrvsError extends Error {
  override readonly name = 'TrvsError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly detail: Record<string, unknown> = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  toJSON(): { code: ErrorCode; message: string; detail: Record<string, unknown> } {
    return { code: this.code, message: this.message, detail: this.detail };
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as ENOENT, or of a TrvsError. */
export function codeOf(error: unknown): ErrorCode | ForeignCode | undefined {
  return (error as { code?: ErrorCode | ForeignCode } | undefined)?.code;
}

const SHORTAGES: ReturnType<typeof codeOf>[] = [
  'EMFILE',
  'ENFILE',
  'ENOMEM',
  'ENOBUFS',
  'EAGAIN',
  'EIO',
  'ESTALE',
];

/** Whether a call failed for want of something on the host, and so says nothing of the file that it named. */
export function isShortage(error: unknown): boolean {
  return SHORTAGES.includes(codeOf(error));
}

/** Gives any thrown value a code, so that every interface reports errors in one form. */
export function toTrvsError(error: unknown): TrvsError {
  if (error instanceof TrvsError) return error;
  const { path, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (syscall && path) {
    const message = `${messageOf(error)}. Check the path, its permissions and the free space.`;
    return new TrvsError('FILE_ACCESS', message, { path, errno: codeOf(error) }, { cause: error });
  }
  return new TrvsError('INTERNAL_ERROR', messageOf(error), {}, { cause: error });
}
