import * as z from 'zod';

const withOffset = z.union([
  z.iso.datetime({ offset: true }),
  z.iso.datetime({ offset: true, precision: -1 }),
]);

/** An ISO 8601 date or time. A local time becomes UTC: it must be one moment wherever it is replayed. */
export const isoTime = z
  .string()
  .transform((text) => text.replace(' ', 'T').replace(/(:\d\d(?:\.\d+)?[+-]\d\d)(\d\d)$/, '$1:$2'))
  .pipe(
    z.union(
      [
        withOffset,
        z.iso.date(),
        z.iso.datetime({ local: true }).transform((text) => new Date(text).toISOString()),
      ],
      'expected an ISO 8601 time, such as 2030-01-31T12:00:00Z',
    ),
  );
