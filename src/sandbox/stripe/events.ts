import { nowSeconds, type Context } from '../context.js';
import { newId } from '../store.js';
import type { Resend } from '../types.js';
import type { GatewayRecord, StripeEvent, WireObject } from './records.js';

const API_VERSION = '2026-12-16.endive';

/** Records an event and, faults permitting, sends it to every webhook target. */
export function announce(context: Context, type: string, subject: GatewayRecord, object: WireObject): void {
  const { store, faults, courier } = context;
  const { livemode, reservationId } = subject;
  const event = { id: newId('evt_'), created: nowSeconds(context), livemode, reservationId, type, object };
  store.events.save(event);
  if (!courier.targets?.length) return;

  const fault = faults.draw('webhook');
  if (fault === 'WEBHOOK_LOST') return;
  const body = serialize(event);
  courier.sendEvent(body, fault === 'WEBHOOK_LATE' ? (faults.plan.lateMs ?? context.lateMs) : 0);
  if (fault === 'WEBHOOK_DUPLICATE') courier.sendEvent(body);
}

export function resendEvent(context: Context, event: StripeEvent, how: Resend): string {
  const id = how.newId ? newId('evt_') : event.id;
  const livemode = how.flipLivemode ? !event.livemode : event.livemode;
  const body = serialize({ ...event, id, livemode, object: { ...event.object, livemode } });
  for (let copy = 0; copy < (how.copies ?? 1); copy += 1) context.courier.sendEvent(body);
  return id;
}

// Indented like Stripe's, so that a receiver which checks the signature on re-encoded JSON is caught.
function serialize({ id, created, livemode, type, object }: StripeEvent): string {
  const event = { id, object: 'event', api_version: API_VERSION, created, livemode, type, data: { object } };
  return JSON.stringify(event, null, 2);
}
