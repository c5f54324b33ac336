import { canonicalJson, sha256 } from '../../core/ids.js';

/** All that a front and a worker have to share for a result to be the same on either, by name. */
export type Profile = Record<string, string>;

/** Each profile has its own queue, so a worker never sees a job that is not meant for it. */
export function queueNameOf(profile: Profile): string {
  return `jobs-${sha256(canonicalJson(profile)).slice(0, 32)}`;
}

export function profileDifferences(here: Profile, there: Profile): string[] {
  const names = [...new Set([...Object.keys(here), ...Object.keys(there)])];
  const differing = names.filter((name) => here[name] !== there[name]);
  // Another package has other programs too, which says nothing more.
  return (differing.includes('package') ? ['package'] : differing).map(
    (name) => `${name}: ${there[name] ?? 'none'} there, ${here[name] ?? 'none'} here`,
  );
}
