type ErrorArea =
  | 'AGENT'
  | 'EPISODE'
  | 'FILE'
  | 'KERNEL'
  | 'LAYER'
  | 'MCP'
  | 'ORS'
  | 'OUTPUT'
  | 'PACKAGE'
  | 'PATCH'
  | 'PREDICTIONS'
  | 'QUEUE'
  | 'REPOSITORY'
  | 'RUN'
  | 'SANDBOX'
  | 'SERVE'
  | 'SOURCE'
  | 'TASK'
  | 'TOOLCHAIN'
  | 'TUNNEL'
  | 'USAGE'
  | 'VIEW';

export type ErrorCode = `${ErrorArea}_${Uppercase<string>}` | 'INTERNAL_ERROR';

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
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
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
