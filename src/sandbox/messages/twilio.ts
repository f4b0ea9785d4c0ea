import { createHmac } from 'node:crypto';
import type { Context } from '../context.js';
import { basicCredentials, HttpUrl, json, Routes, type Answer, type Call, type Reply } from '../http.js';
import { newId } from '../store.js';
import type { BookedMessage } from '../types.js';

const PHONE = /^\+[1-9]\d{6,14}$/;
const MAX_BODY_LENGTH = 1600;
const MAX_PAGE_SIZE = 1000;
const MAX_CALLBACK_RETRIES = 5;

const ROUTES = new Routes({
  'POST /2010-04-01/Accounts/:id/Messages.json': sendMessage,
  'GET /2010-04-01/Accounts/:id/Messages.json': listMessages,
});

/** Twilio's Messages API. Like the real one, it sends whatever it is given, however often. */
export function answerTwilio(context: Context, call: Call): Answer {
  if (basicCredentials(call)[1] !== context.twilioAuthToken) return refuse(401, 20003, 'Authenticate');
  const route = ROUTES.find(call);
  return route ? route.handler(context, call, route.id) : refuse(404, 20404, `${call.path} was not found`);
}

function sendMessage(context: Context, call: Call, accountSid: string): Answer {
  const form = new URLSearchParams(call.body);
  const to = form.get('To') ?? '';
  const body = form.get('Body') ?? '';
  const callbackUrl = form.get('StatusCallback');

  if (!PHONE.test(to) || context.faults.refuses(to)) return refuse(400, 21211, "Invalid 'To' phone number");
  if (!form.get('From') && !form.get('MessagingServiceSid')) return refuse(400, 21603, "'From' is required");
  if (!body) return refuse(400, 21602, "'Body' is required");
  if (body.length > MAX_BODY_LENGTH)
    return refuse(400, 21617, `'Body' exceeds ${MAX_BODY_LENGTH} characters`);
  if (callbackUrl && !HttpUrl.safeParse(callbackUrl).success)
    return refuse(400, 21609, "Invalid 'StatusCallback'");

  const fault = context.faults.drawForMessage('sms');
  if (fault === 'NOTIFICATION_FAILURE') return refuse(503, 20503, 'Service unavailable');

  const sentAt = context.now().toISOString();
  const message = context.store.messages.save({ id: newId('SM'), channel: 'sms', to, body, sentAt });
  if (callbackUrl) reportDelivery(context, callbackUrl, accountSid, message);
  return fault === 'SEND_THEN_TIMEOUT' ? 'hang' : json(201, showMessage(message, accountSid, 'queued'));
}

function listMessages(context: Context, call: Call, accountSid: string): Answer {
  const query = new URLSearchParams(call.query);
  const pageSize = Number(query.get('PageSize') ?? 50);
  const page = Number(query.get('Page') ?? 0);
  if (
    !Number.isInteger(pageSize) ||
    pageSize < 1 ||
    pageSize > MAX_PAGE_SIZE ||
    !Number.isInteger(page) ||
    page < 0
  ) {
    return refuse(400, 20001, "Invalid 'PageSize' or 'Page'");
  }

  const texts = context.store.messages
    .where('to', query.get('To') ?? undefined)
    .filter(({ channel }) => channel === 'sms')
    .reverse();
  const end = (page + 1) * pageSize;
  query.set('Page', String(page + 1));
  return json(200, {
    messages: texts
      .slice(end - pageSize, end)
      .map((message) => showMessage(message, accountSid, 'delivered')),
    page,
    page_size: pageSize,
    previous_page_uri: null,
    next_page_uri: end < texts.length ? `${call.path}?${query.toString()}` : null,
  });
}

// The URL's fragment sets the retries (`#rc=3&rp=all`), and is neither sent nor signed.
function reportDelivery(
  context: Context,
  callbackUrl: string,
  accountSid: string,
  message: BookedMessage,
): void {
  const [url = '', fragment] = callbackUrl.split('#');
  const overrides = new URLSearchParams(fragment);
  const form = new URLSearchParams({
    AccountSid: accountSid,
    MessageSid: message.id,
    MessageStatus: 'delivered',
    To: message.to,
  });
  form.sort();
  const signed = url + [...form].flat().join('');
  context.courier.send({
    kind: 'callback',
    url,
    body: form.toString(),
    signature: createHmac('sha1', context.twilioAuthToken).update(signed).digest('base64'),
    retries: Math.min(Number(overrides.get('rc') ?? 1) || 0, MAX_CALLBACK_RETRIES),
    retryAnyFailure: overrides.get('rp') === 'all',
  });
}

function showMessage({ id, to, body, sentAt }: BookedMessage, accountSid: string, status: string): object {
  const date = new Date(sentAt).toUTCString().replace('GMT', '+0000');
  return {
    sid: id,
    account_sid: accountSid,
    to,
    body,
    status,
    direction: 'outbound-api',
    error_code: null,
    date_created: date,
    date_sent: status === 'queued' ? null : date,
  };
}

function refuse(status: number, code: number, message: string): Reply {
  return json(status, { code, message, status });
}
