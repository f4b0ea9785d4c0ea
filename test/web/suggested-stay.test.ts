import { expect, test } from 'vitest';
import { MINUTE_MS } from '../../src/domain/clock.js';
import { readInstant } from '../../src/domain/input/times.js';
import { suggestStay } from '../../src/web/driver/suggested-stay.js';

const ZONE = 'Europe/Berlin';

test('the form suggests two hours from the next quarter of an hour', () => {
  expect(suggestStay(new Date('2030-05-17T07:20Z'), ZONE)).toEqual({
    startsAt: '2030-05-17T09:30',
    endsAt: '2030-05-17T11:30',
  });
});

test.each(['2030-03-30T21:00Z', '2030-10-26T21:00Z'])(
  'the suggested times are accepted all through the clock change after %s',
  (evening) => {
    for (let minutes = 0; minutes < 6 * 60; minutes += 5) {
      const now = Date.parse(evening) + minutes * MINUTE_MS;
      const { startsAt, endsAt } = suggestStay(new Date(now), ZONE);

      const arrival = readInstant('startsAt', startsAt, ZONE).getTime();
      expect(arrival).toBeGreaterThanOrEqual(now);
      expect(readInstant('endsAt', endsAt, ZONE).getTime()).toBeGreaterThan(arrival);
    }
  },
);
