import type { VNode } from 'preact';
import type { Change } from '../../domain/change.js';
import { Id, parseInput } from '../../domain/input/fields.js';
import { formatInstant } from '../../domain/input/times.js';
import { requestPaymentLink } from '../../domain/payments/links.js';
import {
  answerAtGate,
  GateQuery,
  lookUpAtGate,
  type GateAnswer,
} from '../../domain/reservations/gate-lookup.js';
import { checkIn, GatePayment, recordGatePayment } from '../../domain/reservations/gate.js';
import { getReservation } from '../../domain/reservations/reservation.js';
import { selectViews, type ReservationView } from '../../domain/reservations/view.js';
import { transact } from '../../domain/store.js';
import { readAmountMinor, typedAmount } from '../http/form-values.js';
import { requesterOf, type StaffAction, type StaffPage, type StaffVisit } from '../http/staff.js';
import { withQuery } from '../http/visit.js';
import { money } from '../ui/format.js';
import { Disclosure, Form, Input } from '../ui/forms.js';
import { Icon, type IconName } from '../ui/icons.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Card, Empty, type Tone } from '../ui/parts.js';
import { Status, StayFacts } from '../ui/reservations.js';
import { chooseGateLot, findGateLot, GateLotFields } from './gate-lot.js';

const PATH = '/console/gate';

export const gatePage: StaffPage = {
  path: PATH,
  permission: 'runGate',
  view: showGate,
  actions: {
    chooseLot: {
      permission: 'runGate',
      async run(visit) {
        await chooseGateLot(visit);
        return withQuery(PATH, { q: visit.query.q });
      },
    },
    checkIn: atGate('checkedIn', checkIn),
    collectLater: atGate('linkRequested', async (change, id) => {
      await requestPaymentLink(change, id);
      await checkInIfAdmitted(change, id);
    }),
    pay: atGate('paid', async (change, id, visit) => {
      const { currency } = await getReservation(change.tx, id);
      const amountMinor = readAmountMinor('amountMinor', visit.body.amountMinor, currency);
      const payment = parseInput(GatePayment, { method: visit.body.method, amountMinor });
      await recordGatePayment(change, requesterOf(visit), id, payment);
      await checkInIfAdmitted(change, id);
    }),
  },
};

const DONE = {
  checkedIn: 'The car is checked in.',
  linkRequested: 'The driver gets a payment link as soon as the gateway can make one.',
  paid: 'The payment is recorded.',
};

function atGate(
  done: keyof typeof DONE,
  work: (change: Change, id: string, visit: StaffVisit) => Promise<void>,
): StaffAction {
  return {
    permission: 'runGate',
    async run(visit) {
      const id = parseInput(Id, visit.body.subjectId);
      await transact(visit.store, visit.staff.name, (change) => work(change, id, visit));
      return withQuery(PATH, { ...visit.query, done });
    },
  };
}

/** The car drives in next. Unless it is checked in, its driver could cancel what is owed or was paid. */
async function checkInIfAdmitted(change: Change, id: string): Promise<void> {
  const row = await selectViews(change.tx).where('id', '=', id).executeTakeFirstOrThrow();
  if (admits(answerAtGate(row, change.now).verdict)) await checkIn(change, id);
}

function admits(verdict: GateAnswer['verdict']): boolean {
  return verdict === 'paid' || verdict === 'amount_due' || verdict === 'payment_being_checked';
}

async function showGate(visit: StaffVisit): Promise<VNode> {
  const { store, query } = visit;
  const { lot, lots } = await findGateLot(visit);
  const lotFields = lots.length > 1 && <GateLotFields lot={lot} lots={lots} />;
  if (lotFields && !lot) {
    return (
      <ConsoleLayout title="Gate">
        <Form intent="chooseLot" class="card stack">
          {lotFields}
        </Form>
      </ConsoleLayout>
    );
  }

  // Text that cannot be a plate has no booking, which is the answer that the attendant needs.
  const lookup = GateQuery.safeParse({ q: query.q, lotId: lot?.id }).data;
  const [answer, ...others] = lookup ? await lookUpAtGate(store, lookup) : [];
  return (
    <ConsoleLayout title="Gate" lead={lot?.name} done={DONE}>
      <form class="lookup large" role="search">
        <Input
          name="q"
          label="Plate or booking code"
          kind="plate"
          maxLength={40}
          autofocus={!query.q || query.done !== undefined}
        />
        <button class="primary">Look up</button>
      </form>
      {answer ? (
        <Answer answer={answer} />
      ) : query.q ? (
        <Verdict
          tone="bad"
          icon="cross"
          title="No booking"
          text={`Nothing is booked here for “${query.q}”.`}
        />
      ) : (
        <Empty icon="gate" title="Ready for the next car">
          Spaces, dashes and capitals make no difference.
        </Empty>
      )}
      {others.length > 0 && (
        <Card title="Other bookings for this plate">
          {others.map(({ reservation }) => (
            <p class="spread">
              <a href={withQuery(PATH, { q: reservation.code })}>
                {reservation.lotName}, {formatInstant(reservation.startsAt, reservation.timeZone)}
              </a>
              <Status of={reservation} />
            </p>
          ))}
        </Card>
      )}
      {lotFields && (
        <Disclosure label="Change lot" intent="chooseLot">
          {lotFields}
        </Disclosure>
      )}
    </ConsoleLayout>
  );
}

const VERDICTS: Record<GateAnswer['verdict'], [Tone, IconName, string]> = {
  paid: ['good', 'check', 'Let in'],
  amount_due: ['warn', 'cash', 'Collect'],
  payment_being_checked: ['info', 'clock', 'Let in, take no money'],
  too_early: ['bad', 'clock', 'Too early'],
  stay_over: ['bad', 'cross', 'Stay is over'],
  cancelled: ['bad', 'cross', 'Cancelled'],
};

function Answer({ answer: { verdict, message, reservation } }: { answer: GateAnswer }): VNode {
  const [tone, icon, title] = VERDICTS[verdict];
  const { id, code, status, dueMinor, currency, checkedInAt } = reservation;
  const amount = verdict === 'amount_due' ? ` ${money(dueMinor, currency)}` : '';
  return (
    <>
      <Verdict
        tone={tone}
        icon={icon}
        title={title + amount}
        text={message}
        about={[reservation.plate, reservation.lotName].filter(Boolean).join(' · ')}
      />
      <div class="columns level">
        {dueMinor > 0 && status !== 'CANCELLED' && verdict !== 'payment_being_checked' && (
          <Collect reservation={reservation} />
        )}
        <Card title="Booking" aside={<span class="code">{code}</span>}>
          <StayFacts reservation={reservation} />
          {admits(verdict) && !checkedInAt && (
            <Form intent="checkIn" subject={id}>
              <button class={verdict === 'amount_due' ? 'large' : 'primary large'}>Check in</button>
            </Form>
          )}
        </Card>
      </div>
    </>
  );
}

function Verdict({
  tone,
  icon,
  title,
  text,
  about,
}: {
  about?: string;
  tone: Tone;
  icon: IconName;
  title: string;
  text: string;
}): VNode {
  return (
    <section class={`verdict ${tone}`}>
      <Icon name={icon} />
      <h2>{title}</h2>
      <p>{text}</p>
      {about && <p class="strong">{about}</p>}
    </section>
  );
}

function Collect({ reservation }: { reservation: ReservationView }): VNode {
  const { id, status, dueMinor, currency, execution } = reservation;
  return (
    <Card title="Record a payment">
      <Form intent="pay" subject={id}>
        <Input
          name="amountMinor"
          label={`Amount in ${currency}`}
          kind="amount"
          value={typedAmount(dueMinor, currency)}
        />
        <div class="actions even">
          <button class="primary large" name="method" value="cash">
            Paid in cash
          </button>
          <button class="large" name="method" value="upi">
            Paid by UPI
          </button>
        </div>
      </Form>
      {execution.steps.some(({ name }) => name === 'collect') ? (
        <p class="muted small">A payment link has been asked for.</p>
      ) : (
        status === 'PAY_AT_GATE' && (
          <Form intent="collectLater" subject={id}>
            <button>Text a payment link instead</button>
          </Form>
        )
      )}
    </Card>
  );
}
