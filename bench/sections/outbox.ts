import { sql } from 'kysely';
import { until } from '../../src/app/chaos/pacing.js';
import { alternate, timeMs } from '../support/measure.js';
import { withRig, type Bench } from '../support/rig.js';
import { Side } from '../support/side.js';

/** How fast one relay drains a backlog of SMS, delivery reports included. */
export function outbox({ report, rounds, scaled }: Bench): Promise<void> {
  return withRig(async (rig) => {
    const side = await Side.start(rig, 'outbox');
    const count = scaled(2000);
    let queued = 0;

    async function messagesPerSecond(): Promise<number> {
      const now = new Date();
      await sql`
        insert into outbox (id, subject_id, channel, recipient, envelope, created_at, available_at)
        select 'message-' || n, 'subject-' || n, 'sms', phone,
          jsonb_build_object('channel', 'sms', 'kind', 'bench', 'to', phone, 'body', 'Parking confirmed. Code ' || n), ${now}, ${now}
        from generate_series(${queued + 1}::int, ${queued + count}::int) n, concat('+4477', lpad(n::text, 8, '0')) phone`.execute(
        side.db,
      );
      queued += count;
      const undelivered = side.db
        .selectFrom('outbox')
        .select('id')
        .where('deliveryStatus', 'is', null)
        .limit(1);
      const elapsedMs = await timeMs(() =>
        until('the outbox to drain', async () => !(await undelivered.executeTakeFirst()), 50),
      );
      const { messages } = await rig.sandbox.counts();
      if (messages !== queued) throw new Error(`The provider has ${messages} messages, not ${queued}`);
      return count / (elapsedMs / 1000);
    }

    await messagesPerSecond();
    report.figure(
      'Outbox messages',
      'per second',
      (await alternate(rounds, { rate: messagesPerSecond })).rate,
    );
    await side.stop();
  });
}
