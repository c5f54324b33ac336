/**
 * Works through items, `width` at a time, taking each only when it is due. After a failure it starts no more,
 * waits for those under way, and throws the first error.
 */
export async function forEachInParallel<T>(
  items: Iterable<T> | AsyncIterable<T>,
  width: number,
  work: (item: T, index: number) => Promise<void>,
): Promise<void> {
  async function* numbered(): AsyncGenerator<[T, number]> {
    let index = 0;
    for await (const item of items) yield [item, index++];
  }
  const remaining = numbered();
  const errors: unknown[] = [];
  // Leaving the loop by an error closes the shared generator, which ends the other loops too.
  const lane = async (): Promise<void> => {
    for await (const [item, index] of remaining) await work(item, index);
  };
  await Promise.all(
    Array.from({ length: width }, () => lane().catch((error: unknown) => errors.push(error))),
  );
  if (errors.length > 0) throw errors[0];
}
