// Tasks are the unit throughout: samples of one task are alike, and say little about the next task.

/** The normal distribution's 97.5th percentile. */
const Z = 1.959963984540054;

/** A value with its 95% interval. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/**
 * The mean of values from 0 to `scale`, with Wilson's interval. Values between the two ends vary less than
 * the ends do, so for them the interval errs on the wide side.
 */
export function boundedMean(values: number[], scale = 1): Estimate | null {
  if (values.length === 0) return null;
  const [n, value] = [values.length, mean(values)];
  const share = scale > 0 ? Math.min(value / scale, 1) : 0;
  const centre = (n * share + Z ** 2 / 2) / (n + Z ** 2);
  const margin = (Z * Math.sqrt(n * share * (1 - share) + Z ** 2 / 4)) / (n + Z ** 2);
  const [low, high] = [share === 0 ? 0 : centre - margin, share === 1 ? 1 : centre + margin];
  return { value, low: low * scale, high: high * scale };
}

/**
 * The mean of paired differences, with Bonett and Price's interval. It adds one full win and one full loss,
 * so that a few tasks that happen to agree never give an interval of no width.
 */
export function pairedMean(differences: number[], scale = 1): Estimate | null {
  if (differences.length === 0) return null;
  const padded = [...differences, scale, -scale];
  const centre = mean(padded);
  const margin = Z * Math.sqrt(mean(padded.map((value) => (value - centre) ** 2)) / padded.length);
  const [low, high] = [Math.max(centre - margin, -scale), Math.min(centre + margin, scale)];
  return { value: mean(differences), low, high };
}

/** The chance that k samples, drawn from these without putting back, hold a right one. It is unbiased. */
export function passAtK(samples: number, right: number, k: number): number {
  let allWrong = 1;
  for (let drawn = 0; drawn < k && allWrong > 0; drawn++)
    allWrong *= (samples - right - drawn) / (samples - drawn);
  return 1 - allWrong;
}
