export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

export const SIZE_PATTERN = /^(\d+(?:\.\d+)?) ?(?:([KMGTkmgt])i?)?[Bb]?$/;

/** Reads a size such as 512MiB, 2G or 4096. Every unit is a power of 1,024. */
export function parseSize(text: string): number | undefined {
  const [, amount, unit] = SIZE_PATTERN.exec(text) ?? [];
  if (amount === undefined) return undefined;
  return Math.round(Number(amount) * KiB ** (unit ? 'KMGT'.indexOf(unit.toUpperCase()) + 1 : 0));
}

export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4);
  return `${Number((bytes / KiB ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`;
}
