import type { VNode } from 'preact';
import {
  breaksFreeStayRule,
  FREE_STAY_RULE,
  mayPayAtGate,
  PAY_AT_GATE_RULE,
} from '../../domain/anonymous/booking.js';
import type { Lot } from '../../domain/db/schema.js';
import { formatInstant } from '../../domain/input/times.js';
import { checkAvailability, type Availability } from '../../domain/lots/holds.js';
import { isFailingFast, readBreaker } from '../../domain/payments/breaker-state.js';
import { Refusal } from '../../domain/refusal.js';
import { useVisit, type Visit } from '../http/visit.js';
import { duration, money, plural } from '../ui/format.js';
import { fieldErrors, sentenceAbout } from '../ui/forms.js';
import { Badge, Facts, Notice } from '../ui/parts.js';

/** The lot and the times, as typed. */
export interface Choice {
  lot: Lot;
  startsAt: string;
  endsAt: string;
}

type Priced = Availability & { isGatewayDown: boolean };
export type Offer = Priced | { problem: string };

export async function makeOffer(
  { store, now, query, refusal }: Visit,
  { lot, ...stay }: Choice,
): Promise<Offer> {
  try {
    const [availability, breaker] = await Promise.all([
      checkAvailability(store, lot, stay),
      readBreaker(store.db),
    ]);
    if (breaksFreeStayRule(availability, now)) return { problem: FREE_STAY_RULE };
    // A driver who has just met the outage knows of it before the breaker does.
    const hasJustFailed = refusal?.code === 'gateway_unavailable' || query.outage === 'yes';
    const isGatewayDown = availability.amountMinor > 0 && (hasJustFailed || isFailingFast(breaker, now));
    return { ...availability, isGatewayDown };
  } catch (error) {
    const [wrong] = error instanceof Refusal ? fieldErrors(error) : [];
    if (!wrong) throw error;
    return { problem: sentenceAbout(wrong.field === 'startsAt' ? 'Arrival' : 'Departure', wrong) };
  }
}

export function OfferCard({ choice: { lot }, offer }: { choice: Choice; offer: Offer }): VNode {
  return (
    <section id="offer" class="card stack offer">
      <div class="spread">
        <h2>{lot.name}</h2>
        {'free' in offer && <FreeSpots free={offer.free} />}
      </div>
      {'problem' in offer ? (
        <Notice tone="warn">
          <span data-announce>{offer.problem}</span>
        </Notice>
      ) : (
        <Price lot={lot} offer={offer} />
      )}
    </section>
  );
}

/** On a phone the card is far below the times, so its gist is repeated beside them. */
export function Glance({ offer }: { offer: Offer }): VNode {
  return (
    <p id="glance" class="spread glance">
      {'problem' in offer ? (
        <span class="field-error">{offer.problem}</span>
      ) : (
        <>
          <FreeSpots free={offer.free} />
          <strong>{money(offer.amountMinor, offer.currency)}</strong>
        </>
      )}
    </p>
  );
}

function FreeSpots({ free }: { free: number }): VNode {
  return (
    <Badge tone={free > 0 ? 'good' : 'bad'}>{free > 0 ? `${plural(free, 'spot')} free` : 'Sold out'}</Badge>
  );
}

function Price({ lot, offer }: { lot: Lot; offer: Priced }): VNode {
  const { now } = useVisit();
  const { amountMinor, currency, startsAt, endsAt, freeCancellationUntil, cancellationFeeMinor, free } =
    offer;
  const fee = money(cancellationFeeMinor, currency);
  const terms =
    cancellationFeeMinor === 0
      ? 'Cancel free of charge.'
      : now < freeCancellationUntil
        ? `Cancel free until ${formatInstant(freeCancellationUntil, lot.timeZone)}. After that the fee is ${fee}.`
        : `Cancelling this booking costs ${fee}.`;
  return (
    <>
      <div>
        <p class="price" data-announce>
          {money(amountMinor, currency)}
        </p>
        <p class="muted">
          {duration(endsAt.getTime() - startsAt.getTime())}, at {money(lot.hourlyRateMinor, currency)} per
          started hour
        </p>
      </div>
      <Facts
        of={{ Arrive: formatInstant(startsAt, lot.timeZone), Leave: formatInstant(endsAt, lot.timeZone) }}
      />
      {free > 0 ? (
        <BookButton lot={lot} offer={offer} />
      ) : (
        <Notice tone="warn">No spot is free for the whole stay. Try other times.</Notice>
      )}
      <p class="muted small">{terms}</p>
    </>
  );
}

function BookButton({ lot, offer }: { lot: Lot; offer: Priced }): VNode {
  const { now } = useVisit();
  if (!offer.isGatewayDown) {
    return <button class="primary large">{offer.amountMinor > 0 ? 'Reserve and pay' : 'Reserve'}</button>;
  }
  const isOffered = mayPayAtGate(lot, offer, now);
  const alternative = isOffered
    ? `You can still book, and pay ${money(offer.amountMinor, offer.currency)} at the gate.`
    : `${lot.allowPayAtGate ? PAY_AT_GATE_RULE : ''} Please try again in a few minutes.`;
  return (
    <>
      <Notice tone="warn">
        <strong>Online payment is down.</strong> {alternative}
      </Notice>
      {isOffered ? (
        <button class="primary large" name="payAtGate" value="yes">
          Book and pay at the gate
        </button>
      ) : (
        <button class="large">Try again</button>
      )}
    </>
  );
}
