import type {
  BookedCharge,
  BookedDispute,
  BookedRefund,
  Books,
  BooksFilter,
  Counts,
  EventSummary,
  FaultMode,
  FaultPlan,
  Resend,
  StrayCharge,
  WebhookTarget,
} from './types.js';

/** Drives a running sandbox through its control routes. A refusal throws, with the sandbox's reason. */
export class SandboxClient {
  constructor(readonly url: string) {}

  books(filter: BooksFilter = {}): Promise<Books> {
    return this.call('GET', `books?${toQuery(filter)}`);
  }

  /** Costs the same however large the books are. */
  counts(): Promise<Counts> {
    return this.call('GET', 'counts');
  }

  faults(): Promise<FaultPlan> {
    return this.call('GET', 'faults');
  }

  /** Replaces the whole plan. */
  async setFaults(plan: FaultPlan): Promise<void> {
    await this.call('PUT', 'faults', plan);
  }

  /** Replaces the whole plan. */
  failNext(...next: FaultMode[]): Promise<void> {
    return this.setFaults({ next });
  }

  clearFaults(): Promise<void> {
    return this.setFaults({});
  }

  /** Every target gets every event. */
  async setWebhookTargets(targets: WebhookTarget[]): Promise<void> {
    await this.call('PUT', 'webhooks', { targets });
  }

  async forgetKeys(): Promise<void> {
    await this.call('POST', 'forget-keys');
  }

  plantCharge(charge: StrayCharge): Promise<BookedCharge> {
    return this.call('POST', 'charges', charge);
  }

  /** Without an amount, refunds all that is left. */
  refundInDashboard(intentId: string, amount?: number): Promise<BookedRefund> {
    return this.call('POST', 'refunds', { intentId, amount });
  }

  setRefundStatus(id: string, status: 'succeeded' | 'failed'): Promise<BookedRefund> {
    return this.call('PUT', `refunds/${encodeURIComponent(id)}`, { status });
  }

  openDispute(intentId: string, amount?: number): Promise<BookedDispute> {
    return this.call('POST', 'disputes', { intentId, amount });
  }

  closeDispute(id: string, status: 'won' | 'lost'): Promise<BookedDispute> {
    return this.call('PUT', `disputes/${encodeURIComponent(id)}`, { status });
  }

  /** Oldest first, including those that were never delivered. */
  events(filter: { reservationId?: string; type?: string } = {}): Promise<EventSummary[]> {
    return this.call('GET', `events?${toQuery(filter)}`);
  }

  /** No webhook fault touches it. Gives the id that it was sent under. */
  resendEvent(id: string, how: Resend = {}): Promise<{ id: string }> {
    return this.call('POST', `events/${encodeURIComponent(id)}/resend`, how);
  }

  /** Acts as the payer on a checkout or 3-D Secure page. Gives the page's status: 303 leads back to the shop. */
  async pay(pageUrl: string, outcome: 'pay' | 'decline' = 'pay'): Promise<number> {
    const body = new URLSearchParams({ outcome });
    const response = await fetch(pageUrl, { method: 'POST', body, redirect: 'manual' });
    await response.arrayBuffer();
    return response.status;
  }

  private async call<T>(method: string, path: string, body?: object): Promise<T> {
    const response = await fetch(new URL(`/_sandbox/${path}`, this.url), {
      method,
      headers: { 'content-type': 'application/json' },
      body: body && JSON.stringify(body),
    });
    const answer: unknown = await response.json();
    if (response.ok) return answer as T;
    const { message } = (answer as { error: { message: string } }).error;
    throw new Error(`The sandbox answered ${response.status} to ${method} ${path}: ${message}`);
  }
}

function toQuery(filter: object): string {
  const given = Object.entries(filter).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return new URLSearchParams(given).toString();
}
