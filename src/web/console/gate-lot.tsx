import type { VNode } from 'preact';
import { DAY_MS } from '../../domain/clock.js';
import { listLots, type LotSummary } from '../../domain/lots/lots.js';
import { MAX_PAGE_SIZE } from '../../domain/page.js';
import { invalidField } from '../../domain/refusal.js';
import { readCookie, setCookie } from '../http/cookies.js';
import type { Visit } from '../http/visit.js';
import { Select } from '../ui/forms.js';

const REMEMBERED_FOR_MS = 365 * DAY_MS;

export interface GateLot {
  /** The only lot, or the one that this browser has chosen. */
  lot: LotSummary | undefined;
  lots: LotSummary[];
}

export async function findGateLot(visit: Visit): Promise<GateLot> {
  const lots = await allLots(visit);
  const chosen = readCookie(visit, 'gate');
  return { lots, lot: lots.length === 1 ? lots[0] : lots.find(({ id }) => id === chosen) };
}

export async function chooseGateLot(visit: Visit): Promise<void> {
  const lot = (await allLots(visit)).find(({ id }) => id === visit.body.lotId);
  if (!lot) throw invalidField('lotId', 'must be chosen');
  setCookie(visit, 'gate', lot.id, REMEMBERED_FOR_MS);
}

/** Goes inside the form that `chooseGateLot` answers. */
export function GateLotFields({ lot, lots }: GateLot): VNode {
  return (
    <>
      <Select
        name="lotId"
        label="This gate’s lot"
        value={lot?.id}
        hint="Only its bookings are let in. This browser remembers it."
        options={[['', 'Choose a lot'], ...lots.map(({ id, name }): [string, string] => [id, name])]}
      />
      <button class="primary">Use this lot</button>
    </>
  );
}

async function allLots(visit: Visit, cursor?: string): Promise<LotSummary[]> {
  const { data, nextCursor } = await listLots(visit.store.db, { limit: MAX_PAGE_SIZE, cursor });
  return nextCursor ? [...data, ...(await allLots(visit, nextCursor))] : data;
}
