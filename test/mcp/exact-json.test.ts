import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalExact, parseExact, stringifyExact } from '../../src/mcp/exact-json.js';

const RUNS = { seed: 11, numRuns: 300 };

test('an integer of any size keeps its digits, beside any text', () => {
  const property = fc.property(
    fc.bigInt(),
    fc.string({ unit: fc.constantFrom('"', '\\', '1234567890', 'e') }),
    (n, s) => {
      const text = `{"a":${JSON.stringify(s)},"b":[${n}]}`;
      expect(stringifyExact(parseExact(text))).toBe(text);
      expect(parseExact(text).a).toBe(s);
    },
  );
  fc.assert(property, RUNS);
});

test('what a double holds is read as JSON.parse reads it', () => {
  const property = fc.property(fc.json(), (text) => void expect(parseExact(text)).toEqual(JSON.parse(text)));
  fc.assert(property, RUNS);
});

test('the canonical form sorts keys, and tells neighbouring large numbers apart', () => {
  const text = '{"b": 9007199254740993, "a": 1.0, "c": 1e400, "d": 0.12345678901234567890}';
  expect(canonicalExact(parseExact(text))).toBe(
    '{"a":1,"b":9007199254740993,"c":1e400,"d":0.12345678901234567890}',
  );
  expect(canonicalExact(parseExact('["\\ud83d"]'))).toBe('["\\ud83d"]');
});
