import type { Effect } from './protocols.js';
import type { Trap } from './proxy.js';

/** One booking's way along a path. */
export interface Journey {
  plate: string;
  /** Its effects since it was last watched, each numbered among those with its label. */
  steps: string[];
  trap?: Trap & { step: string };
}

const ID =
  /\bCRASH\d+\b|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[a-z]{2,3}_(?:test_)?[A-Za-z0-9]{12,}/g;

/**
 * Tells whose each effect is. A journey is first known by its plate, and then by every new id that
 * turns up beside one it is known by. An id that first turns up with no journey's is nobody's for good.
 */
export class Tracker {
  /** Holds up the writes that are nobody's, which is how the relay claims from the outbox. */
  isHoldingRelay = false;
  readonly #owners = new Map<string, Journey | undefined>();

  newJourney(): Journey {
    const journey = { plate: `CRASH${this.#owners.size}`, steps: [] };
    this.#owners.set(journey.plate, journey);
    return journey;
  }

  readonly trapFor = ({ label, content }: Effect): Trap | undefined => {
    const ids = content.match(ID) ?? [];
    const journey = ids.map((id) => this.#owners.get(id)).find(Boolean);
    for (const id of ids) if (!this.#owners.has(id)) this.#owners.set(id, journey);
    if (!journey) return this.isHoldingRelay ? { side: 'before', onCaught: () => undefined } : undefined;

    const step = `${label} #${journey.steps.filter((earlier) => earlier.startsWith(`${label} #`)).length + 1}`;
    journey.steps.push(step);
    return journey.trap?.step === step ? journey.trap : undefined;
  };
}
