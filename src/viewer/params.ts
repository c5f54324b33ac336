/** The parameters of a link. `run=b` means the second folder. */
export type Params = Record<string, string | undefined>;
