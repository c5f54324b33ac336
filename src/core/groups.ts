/** The values of some pairs by their keys, in the order given. */
export function grouped<Key, Value>(pairs: Iterable<[Key, Value]>): Map<Key, Value[]> {
  const groups = new Map<Key, Value[]>();
  for (const [key, value] of pairs) {
    const group = groups.get(key) ?? [];
    groups.set(key, group);
    group.push(value);
  }
  return groups;
}
