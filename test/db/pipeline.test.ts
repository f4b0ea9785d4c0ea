import type { Transaction } from 'kysely';
import { describe, expect, test } from 'vitest';
import { writeWithNext } from '../../src/domain/db/pipeline.js';
import type { Database, Schema } from '../../src/domain/db/schema.js';
import { migratedDatabase } from '../support/database.js';

const UNIQUE_VIOLATION = '23505';

function schedule(db: Database, name: string) {
  return db.insertInto('schedules').values({ name, dueAt: new Date() });
}

async function names(db: Database) {
  return (await db.selectFrom('schedules').select('name').orderBy('name').execute()).map(({ name }) => name);
}

test('an unawaited write is seen by the next statement, and the last one commits too', async () => {
  const { db } = await migratedDatabase();

  const seen = await db.transaction().execute(async (tx) => {
    await writeWithNext(tx, schedule(tx, 'first'));
    const soFar = await names(tx);
    await writeWithNext(tx, schedule(tx, 'last'));
    return soFar;
  });

  expect([seen, await names(db)]).toEqual([['first'], ['first', 'last']]);
});

describe('nothing is committed, and the connection serves the next transaction', () => {
  const circular: Record<string, unknown> = {};
  circular.self = circular;
  const repeat = (tx: Transaction<Schema>) => writeWithNext(tx, schedule(tx, 'lost'));

  test.each<[string, (tx: Transaction<Schema>) => Promise<unknown>, object]>([
    ['when an unawaited write fails beside the commit', repeat, { code: UNIQUE_VIOLATION }],
    [
      'when it fails ahead of a statement that was never prepared',
      (tx) => repeat(tx).then(() => tx.deleteFrom('schedules').where('name', '=', 'none').execute()),
      { code: UNIQUE_VIOLATION },
    ],
    [
      'when its value cannot be encoded',
      (tx) => writeWithNext(tx, schedule(tx, circular as unknown as string)),
      { message: expect.stringContaining('circular') },
    ],
    [
      'when the work throws after it',
      (tx) => writeWithNext(tx, schedule(tx, 'also lost')).then(() => Promise.reject(new Error('Refused'))),
      { message: 'Refused' },
    ],
  ])('%s', async (_when, work, failure) => {
    const { db } = await migratedDatabase();

    const failing = db.transaction().execute(async (tx) => {
      await schedule(tx, 'lost').execute();
      await work(tx);
    });
    await expect(failing).rejects.toMatchObject(failure);
    await db.transaction().execute(async (tx) => {
      await tx.deleteFrom('schedules').where('name', '=', 'none').execute();
      await writeWithNext(tx, schedule(tx, 'kept'));
    });

    expect(await names(db)).toEqual(['kept']);
  });
});
