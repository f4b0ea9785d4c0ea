import type { Context } from '../context.js';
import { Routes, type Call, type Reply } from '../http.js';
import { declineCheckout, findCheckout, payCheckout } from './checkouts.js';
import { failTry, NOT_AUTHENTICATED, takeMoney } from './intents.js';
import { noticePage, paymentPage } from './page-layout.js';

type Choice = 'look' | 'pay' | 'decline';

const PAGES = new Routes({
  'GET /pay/checkout/:id': checkoutPage,
  'POST /pay/checkout/:id': checkoutPage,
  'GET /pay/authenticate/:id': authenticationPage,
  'POST /pay/authenticate/:id': authenticationPage,
});

/** The pages that a payer sees. A POST pays, unless its form says `outcome=decline`. */
export function answerPayer(context: Context, call: Call): Reply {
  const declines = new URLSearchParams(call.body).get('outcome') === 'decline';
  const choice = call.method === 'GET' ? 'look' : declines ? 'decline' : 'pay';
  const route = PAGES.find(call);
  return route?.handler(context, route.id, choice) ?? noticePage(404, 'This payment does not exist');
}

function checkoutPage(context: Context, id: string, choice: Choice): Reply | undefined {
  if (!context.store.checkouts.get(id)) return undefined;
  const checkout = findCheckout(context, id);
  const successUrl = checkout.successUrl.replaceAll('{CHECKOUT_SESSION_ID}', id);
  const offer = { ...checkout, title: 'Checkout', backUrl: checkout.cancelUrl };

  if (checkout.status === 'expired') return noticePage(410, 'This checkout has expired', checkout.cancelUrl);
  if (checkout.status === 'complete') return redirect(successUrl);
  if (choice === 'look') return paymentPage(offer);
  if (choice === 'decline') {
    declineCheckout(context, checkout);
    return paymentPage({ ...offer, problem: 'Your card was declined. You can try again.' });
  }
  payCheckout(context, checkout);
  return redirect(successUrl);
}

function authenticationPage(context: Context, id: string, choice: Choice): Reply | undefined {
  const intent = context.store.intents.get(id);
  if (!intent?.returnUrl) return undefined;

  if (intent.status === 'succeeded') return redirect(intent.returnUrl);
  if (intent.status !== 'requires_action') return noticePage(410, 'This payment is closed', intent.returnUrl);
  if (choice === 'look') return paymentPage({ ...intent, title: '3-D Secure', backUrl: intent.returnUrl });
  if (choice === 'decline') failTry(context, intent, NOT_AUTHENTICATED);
  else takeMoney(context, intent);
  return redirect(intent.returnUrl);
}

function redirect(url: string): Reply {
  return { status: 303, body: '', headers: { location: new URL(url).href } };
}
