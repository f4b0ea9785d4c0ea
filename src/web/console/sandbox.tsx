import { randomInt } from 'node:crypto';
import type { VNode } from 'preact';
import { z } from 'zod';
import { after, DAY_MS, HOUR_MS, SECOND_MS } from '../../domain/clock.js';
import { newSecret } from '../../domain/ids.js';
import { parseInput } from '../../domain/input/fields.js';
import { listLots } from '../../domain/lots/lots.js';
import { MAX_PAGE_SIZE } from '../../domain/page.js';
import { readGatewayHealth } from '../../domain/payments/breaker-state.js';
import { book, BookingRequest } from '../../domain/reservations/book.js';
import { readTrend } from '../../domain/reservations/trend.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { useVisit } from '../http/visit.js';
import type { FaultRates, Sandbox, SandboxBooks } from '../site.js';
import { plural, words } from '../ui/format.js';
import { Disclosure, Form, Input, Select } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Ago, Badge, Card, Empty, Live, Stat } from '../ui/parts.js';
import { BreakerStat } from './health.js';
import { TrendChart } from './trend-chart.js';

const PATH = '/console/sandbox';
const BOOKINGS_AT_ONCE = 10;
const MESSAGES_SHOWN = 12;

const PRESETS: Record<string, FaultRates> = {
  'All healthy': {},
  'Kill the gateway': { DOWN: 1 },
  'Flaky gateway': { FAIL_BEFORE_CHARGE: 0.15, CHARGE_THEN_TIMEOUT: 0.15, STORED_500: 0.05 },
  'Charge, then time out': { CHARGE_THEN_TIMEOUT: 1 },
  'SMS and mail down': { NOTIFICATION_FAILURE: 1 },
};

const Percentages = z.record(z.string(), z.coerce.number().min(0).max(100));

/** Only `holdfast dev` has a sandbox. */
export function sandboxPage(sandbox: Sandbox): StaffPage {
  async function setRates(rates: FaultRates | undefined): Promise<string> {
    await sandbox.client.setFaults({ rates });
    return PATH;
  }
  return {
    path: PATH,
    permission: 'administer',
    view: (visit) => showPanel(visit, sandbox),
    actions: {
      preset: {
        permission: 'administer',
        run: ({ body }) => setRates(Object.entries(PRESETS).find(([name]) => name === body.preset)?.[1]),
      },
      rates: {
        permission: 'administer',
        run({ body }) {
          const typed = parseInput(
            Percentages,
            Object.fromEntries(sandbox.modes.map((mode) => [mode, body[mode] ?? 0])),
          );
          const set = Object.entries(typed).filter(([, percent]) => percent > 0);
          return setRates(Object.fromEntries(set.map(([mode, percent]) => [mode, percent / 100])));
        },
      },
      traffic: { permission: 'administer', run: sendTraffic },
    },
  };
}

/** Card bookings spread over the coming year, so that the lot does not fill up. The phones are reserved for fiction. */
async function sendTraffic({ store, staff, body, now }: StaffVisit): Promise<string> {
  for (let sent = 0; sent < BOOKINGS_AT_ONCE; sent++) {
    const startsAt = after(now, randomInt(1, 365) * DAY_MS);
    const request = parseInput(BookingRequest, {
      lotId: body.lotId,
      startsAt: startsAt.toISOString(),
      endsAt: after(startsAt, randomInt(1, 9) * HOUR_MS).toISOString(),
      plate: `DEMO${randomInt(1000, 10_000)}`,
      driver: { phone: `+447700900${randomInt(100, 1000)}` },
      payment: { method: 'card', token: 'pm_card_visa' },
    });
    await book(store, { id: staff.id, name: staff.name, idempotencyKey: newSecret() }, request);
  }
  return PATH;
}

async function showPanel({ store, now }: StaffVisit, { client, modes }: Sandbox): Promise<VNode> {
  const [{ rates = {} }, books, gateway, trend, lots] = await Promise.all([
    client.faults(),
    client.books(),
    readGatewayHealth(store.db, now),
    readTrend(store),
    listLots(store.db, { limit: MAX_PAGE_SIZE }),
  ]);
  const charged = books.charges.flatMap(({ reservationId }) => reservationId ?? []);
  const doubles = charged.length - new Set(charged).size;
  const isSet = (preset: FaultRates): boolean =>
    modes.every((mode) => (preset[mode] ?? 0) === (rates[mode] ?? 0));
  return (
    <ConsoleLayout
      title="Sandbox"
      lead="Kill the gateway and send bookings: the breaker opens. Heal it and send more: it closes."
    >
      <div class="columns level">
        <Card title="1. Break something">
          <Form intent="preset" class="actions">
            {Object.entries(PRESETS).map(([name, preset]) => (
              <button name="preset" value={name} aria-pressed={isSet(preset)}>
                {name}
              </button>
            ))}
          </Form>
          <Disclosure label="Set each fault" intent="rates">
            <div class="pair">
              {modes.map((mode) => (
                <Input
                  name={mode}
                  label={`${words(mode)}, %`}
                  kind="count"
                  value={String(Math.round((rates[mode] ?? 0) * 100))}
                />
              ))}
            </div>
            <button class="primary">Set faults</button>
          </Disclosure>
        </Card>
        <Form intent="traffic" class="card stack">
          <h2>2. Send traffic</h2>
          <Select
            name="lotId"
            label="Lot"
            options={lots.data.toReversed().map(({ id, name }) => [id, name])}
          />
          <button class="primary">Send {BOOKINGS_AT_ONCE} bookings</button>
        </Form>
      </div>
      <Live id="results" everyMs={2 * SECOND_MS}>
        <div class="stats">
          <BreakerStat gateway={gateway} />
          <Stat label="Charges" value={String(books.charges.length)}>
            and {plural(books.refunds.length, 'refund')}
          </Stat>
          <Stat label="Double charges" value={String(doubles)} tone={doubles === 0 ? 'good' : 'bad'}>
            By the gateway’s own books
          </Stat>
        </div>
        <TrendChart trend={trend} />
        <Messages messages={books.messages.slice(-MESSAGES_SHOWN).reverse()} />
      </Live>
    </ConsoleLayout>
  );
}

function Messages({ messages }: Pick<SandboxBooks, 'messages'>): VNode {
  const { publicUrl } = useVisit().store.settings;
  return (
    <Card title="SMS and mail received">
      {messages.length === 0 && (
        <Empty icon="inbox" title="No messages yet">
          Every text and mail lands here. None leaves this machine.
        </Empty>
      )}
      {messages.map(({ channel, to, subject, body, sentAt }) => (
        <article class="message">
          <p class="tags small">
            <Badge tone="plain">{channel === 'sms' ? 'SMS' : 'Mail'}</Badge> <span class="strong">{to}</span>
            <span class="muted">
              <Ago at={new Date(sentAt)} />
            </span>
          </p>
          {subject && <p class="strong">{subject}</p>}
          <p class="quote">
            {body
              .split(/(\s+)/)
              .map((word) => (word.startsWith(`${publicUrl}/`) ? <a href={word}>{word}</a> : word))}
          </p>
        </article>
      ))}
    </Card>
  );
}
