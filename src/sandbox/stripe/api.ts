import type { Context } from '../context.js';
import { basicCredentials, json, type Answer, type Call, type Reply } from '../http.js';
import { newId } from '../store.js';
import type { FaultMode } from '../types.js';
import { ENDPOINTS, type Operation } from './endpoints.js';
import { StripeRefusal } from './errors.js';
import { IdempotencyKey } from './idempotency.js';
import { parseForm } from './params.js';

const UNAVAILABLE = new StripeRefusal(503, 'The gateway is unavailable.', { type: 'api_error' }).toReply();
const INTERNAL_ERROR = new StripeRefusal(500, 'Something went wrong at the gateway.', {
  type: 'api_error',
}).toReply({ 'stripe-should-retry': 'false' });

/** Takes one call to Stripe's API through its faults and its idempotency key. */
export async function answerStripe(context: Context, call: Call): Promise<Answer> {
  const { store, faults, timers } = context;
  store.increment('gatewayRequests');
  context.inFlight += 1;
  try {
    const { operation, key } = receive(context, call);
    if (faults.plan.latencyMs) await timers.sleep(faults.plan.latencyMs);

    // A replay moves no money, so only an outage can touch it.
    const earlier = key?.earlierReply();
    const invalid = operation instanceof StripeRefusal;
    const fault = faults.draw(earlier || invalid ? 'gateway' : (operation.moves ?? 'gateway'));
    if (fault === 'DOWN' || fault === 'FAIL_BEFORE_CHARGE') return UNAVAILABLE;
    if (earlier) return earlier;
    if (invalid) return operation.toReply();

    const work = (): Promise<Reply> => perform(context, operation, fault);
    const reply = await (key ? key.runOnce(work) : work());
    return fault === 'CHARGE_THEN_TIMEOUT' || fault === 'REFUND_THEN_TIMEOUT' ? 'hang' : reply;
  } finally {
    context.inFlight -= 1;
  }
}

interface Received {
  /** A request that fails validation is refused without using up its key. */
  operation: Operation | StripeRefusal;
  key?: IdempotencyKey;
}

function receive(context: Context, call: Call): Received {
  let key: IdempotencyKey | undefined;
  try {
    const livemode = authenticate(call);
    const route = ENDPOINTS.find(call);
    if (!route) throw new StripeRefusal(404, `Unrecognized request URL (${call.method}: ${call.path}).`);

    const isPost = call.method === 'POST';
    const idempotencyKey = isPost ? call.headers['idempotency-key']?.toString() : undefined;
    if (idempotencyKey) key = new IdempotencyKey(context, idempotencyKey, call);
    const form = parseForm(isPost ? call.body : call.query);
    const operation = route.handler(context, { id: route.id, form, livemode, idempotencyKey });
    if (operation.confirms) {
      context.store.confirms.save({
        ...operation.confirms,
        id: newId(''),
        idempotencyKey: idempotencyKey ?? null,
      });
    }
    return { operation, key };
  } catch (refusal) {
    if (!(refusal instanceof StripeRefusal)) throw refusal;
    return { operation: refusal, key };
  }
}

/** Any secret key will do. Tells whether it is a live one. */
function authenticate(call: Call): boolean {
  const key = /^Bearer (.+)$/.exec(call.headers.authorization ?? '')?.[1] ?? basicCredentials(call)[0] ?? '';
  const mode = /^[sr]k_(live|test)_/.exec(key)?.[1];
  if (!mode) throw new StripeRefusal(401, 'Provide an API key that starts with sk_test_ or sk_live_.');
  return mode === 'live';
}

async function perform(context: Context, operation: Operation, fault: FaultMode | undefined): Promise<Reply> {
  const { plan } = context.faults;
  if (fault === 'SLOW') await context.timers.sleep(plan.slowMs ?? context.slowMs);
  if (fault !== 'STORED_500') return run(operation);
  if (plan.stored500MovesMoney) run(operation);
  return INTERNAL_ERROR;
}

function run(operation: Operation): Reply {
  try {
    return json(200, operation.run());
  } catch (failure) {
    if (failure instanceof StripeRefusal) return failure.toReply();
    throw failure;
  }
}
