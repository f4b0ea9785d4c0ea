import type { VNode } from 'preact';
import { formatInstant } from '../../domain/input/times.js';
import type { TimelineEntry } from '../../domain/timeline.js';
import { money, words } from '../ui/format.js';
import { Card, type Tone } from '../ui/parts.js';

const TITLES: Partial<Record<TimelineEntry['type'], [Tone, string]>> = {
  'reservation.held': ['plain', 'Spot held'],
  'reservation.completed': ['good', 'Booked and paid'],
  'reservation.pay_at_gate': ['warn', 'Booked to pay at the gate'],
  'reservation.cancelled': ['bad', 'Cancelled'],
  'reservation.checked_in': ['good', 'Checked in'],
  'reservation.charge_undone': ['warn', 'Compensation: charge undone'],
  'reservation.spot_released': ['warn', 'Compensation: spot released'],
  'reservation.ticket_opened': ['plain', 'Ticket opened'],
  'payment.try_failed': ['bad', 'Gateway call failed'],
  'payment.received': ['good', 'Payment received'],
  'refund.succeeded': ['good', 'Refunded'],
  'refund.failed': ['bad', 'Refund failed'],
  'dispute.opened': ['bad', 'Dispute opened'],
  'wait.opened': ['info', 'Started waiting'],
  'wait.timed_out': ['warn', 'Wait timed out'],
  'attention.raised': ['bad', 'Needs attention'],
};

/** Said elsewhere on the page, or only of use to a program. */
const UNSHOWN = ['currency', 'lotId', 'reservationId', 'ticketId', 'events'];
/** Written by a person or for one, so shown as sentences. */
const PROSE = ['comment', 'summary'];

export function Timeline({ entries, timeZone }: { entries: TimelineEntry[]; timeZone: string }): VNode {
  const currency = entries.map(({ data }) => data.currency).find((code) => typeof code === 'string');
  return (
    <Card title="Timeline">
      <ol class="timeline">
        {entries.map(({ at, type, actor, data }) => {
          const [tone, title, details] =
            type === 'message'
              ? describeMessage(data)
              : describeChange(type, { currency, ...data }, timeZone);
          return (
            <li class={tone}>
              <div class="spread">
                <p>
                  <span class="strong">{title}</span> <span class="muted small">by {actor}</span>
                </p>
                <time class="muted small" dateTime={at.toISOString()}>
                  {withSeconds(at, timeZone)}
                </time>
              </div>
              <p class="muted small">{details.join(' · ')}</p>
              {PROSE.map((name) => typeof data[name] === 'string' && <p class="quote">{data[name]}</p>)}
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

type Description = [tone: Tone, title: string, details: string[]];

function describeMessage({
  channel,
  kind,
  status,
  deliveryStatus,
  attempts,
}: TimelineEntry['data']): Description {
  const title = `${channel === 'sms' ? 'SMS' : 'Mail'}: ${words(String(kind)).toLowerCase()}`;
  const tries = Number(attempts) > 1 ? [`${Number(attempts)} tries`] : [];
  const state = typeof deliveryStatus === 'string' ? deliveryStatus : String(status);
  return [status === 'PARKED' ? 'bad' : 'plain', title, [words(state), ...tries]];
}

function describeChange(
  type: TimelineEntry['type'],
  data: TimelineEntry['data'],
  timeZone: string,
): Description {
  const [tone, title] = TITLES[type] ?? ['plain', words(type)];
  const shown = Object.entries(data).filter(([name]) => !UNSHOWN.includes(name) && !PROSE.includes(name));
  return [
    tone,
    title,
    shown.flatMap(([name, value]) => describe(name, value, String(data.currency), timeZone)),
  ];
}

function describe(name: string, value: unknown, currency: string, timeZone: string): string[] {
  if (typeof value === 'number') {
    const isAmount = name.endsWith('Minor') && /^[A-Z]{3}$/.test(currency);
    return [`${words(name.replace(/Minor$/, ''))}: ${isAmount ? money(value, currency) : value}`];
  }
  if (typeof value !== 'string') return [];
  if (name === 'deadline') return [`Deadline: ${formatInstant(new Date(value), timeZone)}`];
  // Our own words lose their underscores. Ids, which hold digits, keep them.
  return [`${words(name)}: ${/^[a-z_]+$/.test(value) ? value.replaceAll('_', ' ') : value}`];
}

/** Retries come seconds apart. */
function withSeconds(at: Date, timeZone: string): string {
  return formatInstant(at, timeZone).replace(
    /\d\d:\d\d/,
    `$&:${String(at.getUTCSeconds()).padStart(2, '0')}`,
  );
}
