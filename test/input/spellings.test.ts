import { expect, test } from 'vitest';
import { Plate } from '../../src/domain/input/fields.js';
import { tryPhone } from '../../src/domain/input/phone.js';
import { readInstant } from '../../src/domain/input/times.js';

const inBerlin = (typed: string) => readInstant('startsAt', typed, 'Europe/Berlin');

test.each([
  'KA01AB1234',
  'ka-01 ab 1234',
  ' KA.01.AB.1234\n',
  'KA–01\u00a0AB\u200b1234',
  'ＫＡ０１ＡＢ１２３４',
])('the plate %j is KA01AB1234', (typed) => expect(Plate.parse(typed)).toBe('KA01AB1234'));

test('a plate keeps its own alphabet, however its accents were typed', () => {
  expect(['mü-ab 12', 'mu\u0308-ab 12'].map((typed) => Plate.parse(typed))).toEqual(['MÜAB12', 'MÜAB12']);
  expect(Plate.parse('品川 300 あ 12-34')).toBe('品川300あ1234');
});

test.each([
  ['+447700900123', null],
  [' +44 7700 900-123 ', null],
  ['+44 (0)7700 900123', null],
  ['(+44) 7700 900123', null],
  ['0044 7700 900123', null],
  ['\u202a＋４４ ７７００ ９００１２３\u202c', null],
  ['07700 900123', 'GB'],
  ['+44 7700 900123', 'DE'],
])('the phone %j, in country %s, is +447700900123', (typed, country) => {
  expect(tryPhone(typed, country)).toBe('+447700900123');
});

test.each(['07700 900123', '+44 7700', '+999 7700 900123', '+447700900123 ext. 4', 'ring +447700900123', ''])(
  'the phone %j is not guessed at',
  (typed) => expect(tryPhone(typed, null)).toBeUndefined(),
);

test.each([
  '2030-05-17T07:30:00Z',
  '2030-05-17t07:30:00.000000z',
  '2030-05-17 07:30 UTC',
  '2030-05-17T09:30:00+02:00',
  '2030-05-17T09:30:00 02:00',
  '2030-05-17T13:00+0530',
  '2030-05-17T03:30-04',
  '2030-05-17T09:30',
  ' 2030-05-17 9:30 ',
])('the time %j is 09:30 in Berlin', (typed) => {
  expect(inBerlin(typed)).toEqual(new Date('2030-05-17T07:30:00Z'));
});

test.each([
  ['2030-05-17', 'must be a date and time'],
  ['17/05/2030 09:30', 'year first'],
  ['2030-05-17 9:30 pm', 'must be a date and time'],
  ['2030-05-17 09:30 10:30', 'must be a date and time'],
  ['2030-05-17T09:30 99:99', 'must be a date and time'],
  ['2030-05-17T25:00', 'is not a date and time that exists'],
  ['2030-03-31T02:30', 'the clocks go forward'],
  ['2030-10-27T02:30', 'add +02:00 or +01:00'],
])('the time %j is refused: %s', (typed, why) => {
  expect(() => inBerlin(typed)).toThrow(why);
});

test('an offset tells the two halves of a repeated hour apart', () => {
  expect(+inBerlin('2030-10-27T02:30+01:00') - +inBerlin('2030-10-27T02:30+02:00')).toBe(3_600_000);
});
