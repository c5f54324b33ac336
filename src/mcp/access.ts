/** Takes one line of `--trace`. */
export type Trace = (line: string) => void;

/** How the user wants servers to be visited. */
export interface Access {
  /** Seconds for each gate. */
  timeout: number;
  /**
   * Which tokens may go to the server. `any`: the user named it. `own`: it is one saved server of many,
   * so a token from the environment needs MCP_SERVER to point at it. `login`: only the stored login.
   */
  tokens: 'any' | 'own' | 'login' | 'none';
  /** Go on past lines on a stdio server's stdout that are no messages. */
  allowBanner?: boolean;
  trace?: Trace;
  warn: (message: string) => void;
}
