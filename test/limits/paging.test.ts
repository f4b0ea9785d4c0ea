import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Page } from '../../src/domain/page.js';
import { startAppWithoutRuns } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';

/** The service's clock stands still, so every row has the same timestamp. */
const NOW = new Date();
/** Takes the cursor from one digit to two. */
const ROWS = 12;

let app: TestApp;

beforeAll(async () => {
  app = await startAppWithoutRuns({}, { clock: () => NOW });
  await app.putLot('main', { spots: 200 });
});
afterAll(() => app.stop());

const book = () => app.reserveAsync({ plate: 'FLEET1' });

async function addLot() {
  const id = randomUUID();
  await app.putLot(id, { spots: 1 });
  return id;
}

async function addTicket() {
  const request = { subject: 'The barrier is stuck', reservationId: await app.reserveAsync() };
  return (await app.api.post<{ id: string }>('/v1/tickets', request)).body.id;
}

async function transferTo(reservationId: string) {
  const transactionId = randomUUID();
  await app.postPayment(reservationId, { transactionId });
  return transactionId;
}

/** Each list, and a way to add a row to it that returns a text found in that row alone. */
const LISTS: [string, () => Promise<string>][] = [
  ['/v1/reservations?', book],
  ['/v1/reservations?q=FLEET1&', book],
  ['/v1/ledger?', async () => transferTo(await app.reserveAsync())],
  ['/v1/attention?', () => transferTo('nobody')],
  ['/v1/tickets?', addTicket],
  ['/v1/lots?', addLot],
  ['/v1/keys?', async () => (await app.newUser('gate')).id],
];

test.for(LISTS)(
  'following the cursor of %s gives every row once, newest first, while new rows arrive',
  async ([list, addRow]) => {
    const read = async (query: string) => (await app.api.get<Page<object>>(list + query)).body;
    const older = (await read('limit=200')).data;
    const added: string[] = [];
    while (added.length < ROWS) added.unshift(await addRow());

    const pages = [await read('limit=4')];
    for (let cursor; (cursor = pages.at(-1)!.nextCursor);) {
      await addRow();
      pages.push(await read(`limit=4&cursor=${cursor}`));
    }

    const rows = pages.flatMap(({ data }) => data);
    expect(rows.slice(0, ROWS).map((row) => JSON.stringify(row))).toEqual(
      added.map((text) => expect.stringContaining(text)),
    );
    expect(rows.slice(ROWS)).toEqual(older);
    expect(pages).toHaveLength(Math.ceil(rows.length / 4));
  },
);

test.for(['abc', '-1', '1.5', '9'.repeat(20)])('the cursor %s is refused by name', async (cursor) => {
  expect(await app.api.get(`/v1/reservations?cursor=${cursor}`)).toMatchObject({
    status: 422,
    body: { errors: [{ field: 'cursor' }] },
  });
});
