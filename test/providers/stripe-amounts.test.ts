import { codes } from 'currency-codes';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromStripeMoney, toStripeMoney, whyNotChargeable } from '../../src/providers/stripe/amounts.js';

test.each([
  ['INR', 15_000, 15_000],
  ['JPY', 500, 500],
  ['ISK', 500, 50_000],
  ['MGA', 50_000, 500],
  ['HUF', 12_345, 12_345],
  ['KWD', 1_250, 1_250],
])('%s %i reaches Stripe as %i', (currency, amountMinor, amount) => {
  expect(toStripeMoney(amountMinor, currency)).toEqual({ amount, currency: currency.toLowerCase() });
});

test.each([
  ['UGX', 5_000, /UGX is not supported/],
  ['KWD', 1_255, /multiples of 10 /],
  ['MGA', 50_050, /multiples of 100 /],
  ['USD', 1.5, /whole number/],
  ['USD', -1, /not negative/],
  ['usd', 100, /upper-case/],
  ['ZZZ', 100, /ISO 4217/],
])('%s %d is refused with a reason', (currency, amountMinor, reason) => {
  expect(whyNotChargeable(amountMinor, currency)).toMatch(reason);
  expect(() => toStripeMoney(amountMinor, currency)).toThrow(reason);
});

test('every chargeable amount comes back from Stripe unchanged', () => {
  const amounts = fc.tuple(fc.nat(1_000_000), fc.constantFrom(1, 10, 100)).map(([n, step]) => n * step);
  fc.assert(
    fc.property(amounts, fc.constantFrom(...codes()), (amountMinor, currency) => {
      fc.pre(whyNotChargeable(amountMinor, currency) === null);
      const sent = toStripeMoney(amountMinor, currency);
      expect(fromStripeMoney(sent.amount, sent.currency)).toEqual({ amountMinor, currency });
    }),
    { seed: 1, numRuns: 2_000 },
  );
});
