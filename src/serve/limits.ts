export const DEFAULT_LIMITS = {
  /** Seconds. Some clients are silent for as long as their model thinks. */
  sessionTimeout: 1800,
  maxSessions: 200_000,
  /** Generous, because a trainer turns a refusal into a reward of 0. */
  maxQueue: 10_000,
};

export type ServerLimits = typeof DEFAULT_LIMITS;
