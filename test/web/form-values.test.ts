import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MAX_AMOUNT_MINOR } from '../../src/domain/money.js';
import { readSpotList, writeSpotList } from '../../src/web/console/spot-list.js';
import { readAmountMinor, typedAmount } from '../../src/web/http/form-values.js';

test('an amount comes back from its field exactly, in currencies of 0, 2 and 3 decimals', () => {
  const amounts = fc.integer({ min: 0, max: MAX_AMOUNT_MINOR });
  fc.assert(
    fc.property(amounts, fc.constantFrom('JPY', 'EUR', 'KWD'), (minor, currency) => {
      expect(readAmountMinor('amount', typedAmount(minor, currency), currency)).toBe(minor);
    }),
    { seed: 1 },
  );
});

test.each(['', '-1', '1e3', '1,000', '1.005', '1.000,50'])(
  '"%s" is not guessed at as an amount of euros',
  (typed) => {
    expect(() => readAmountMinor('amount', typed, 'EUR')).toThrow('must be a number such as 12.00');
  },
);

test("saving a lot's form unchanged keeps every spot's name and order", () => {
  const prefix = fc.constantFrom('', 'A', 'A0', 'B ', 'A.', 'A1..A', '\\', '.', 'P1-', 'A, ');
  const run = fc
    .tuple(prefix, fc.nat(12), fc.integer({ min: 1, max: 4 }))
    .map(([text, first, length]) => Array.from({ length }, (_, index) => `${text}${first + index}`));
  fc.assert(
    fc.property(fc.array(run), (runs) => {
      expect(readSpotList('spots', writeSpotList(runs.flat()))).toEqual(runs.flat());
    }),
    { seed: 1, numRuns: 500 },
  );
  expect(writeSpotList(['A1', 'A2', 'A3', 'Roof'])).toBe('A1..A3\nRoof');
});

test.each(['A1-A25', 'a1 – A25', '1-25', '1 to 25', 'A1, A2, A3', 'A1 A2 A3', 'A1..A5; B1..B5'])(
  '%s is one spot only after a backslash',
  (typed) => {
    expect(() => readSpotList('spots', typed)).toThrow('looks like several spots');
    expect(readSpotList('spots', `\\${typed}`)).toEqual([typed]);
  },
);

test.each(['A-1', 'Level 2 bay 4', 'P1-B2'])('%s is one spot', (typed) => {
  expect(readSpotList('spots', typed)).toEqual([typed]);
});

test.each(['A5..A1', 'A1..B3', 'A01..A09', 'A1..A999999999', 'A1..A2..x'])(
  '%s is refused as a range',
  (typed) => {
    expect(() => readSpotList('spots', typed)).toThrow('not a range');
  },
);
