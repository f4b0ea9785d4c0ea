export type RefusalCode =
  | 'invalid_request'
  | 'idempotency_key_missing'
  | 'idempotency_key_reused'
  | 'unauthenticated'
  | 'bad_signature'
  | 'forbidden'
  | 'own_ticket'
  | 'not_found'
  | 'sold_out'
  | 'card_declined'
  | 'payment_expired'
  | 'gateway_unavailable'
  | 'reservation_cancelled'
  | 'not_paid'
  | 'nothing_due'
  | 'payment_in_progress'
  | 'already_checked_in'
  | 'stay_over'
  | 'spots_in_use'
  | 'already_decided'
  | 'action_not_available'
  | 'last_admin_key'
  | 'rate_limited'
  | 'overloaded';

/** A definite "no", as opposed to an outage or a bug. Its message says what to do next. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly code: RefusalCode,
    message: string,
    readonly details: Record<string, unknown> = {},
  ) {
    super(message);
  }
}

export interface FieldError {
  field: string;
  message: string;
}

export function invalidFields(errors: FieldError[]): Refusal {
  const summary = errors.map(({ field, message }) => `${field}: ${message}`).join('; ');
  return new Refusal('invalid_request', summary, { errors });
}

export function invalidField(field: string, message: string): Refusal {
  return invalidFields([{ field, message }]);
}

export function notFound(what: string): Refusal {
  return new Refusal('not_found', `There is no such ${what}. Check the id.`);
}
