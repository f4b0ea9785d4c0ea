import type { VNode } from 'preact';
import { Refusal } from '../../domain/refusal.js';
import { useVisit } from '../http/visit.js';
import { ConsoleLayout, PublicLayout } from './layouts.js';

const TITLES: Record<number, string> = { 403: 'Not allowed', 404: 'Not found', 503: 'Back in a moment' };

export function ErrorPage({ error, status }: { error: unknown; status: number }): VNode {
  const { staff, response } = useVisit();
  const title = TITLES[status] ?? (status < 500 ? 'That did not work' : 'Something went wrong');
  const explanation = (
    <>
      <p>{error instanceof Refusal ? error.message : explain(status)}</p>
      {status >= 500 && <p class="muted small">Reference: {response.get('X-Request-Id')}</p>}
      <div class="actions">
        <a class="button" href={staff ? '/console' : '/'}>
          {staff ? 'Back to the console' : 'Book parking'}
        </a>
      </div>
    </>
  );
  return staff ? (
    <ConsoleLayout title={title}>
      <div class="card stack">{explanation}</div>
    </ConsoleLayout>
  ) : (
    <PublicLayout title={title}>
      <div class="card stack">
        <h1>{title}</h1>
        {explanation}
      </div>
    </PublicLayout>
  );
}

function explain(status: number): string {
  if (status < 500) return 'The request could not be read.';
  return 'The fault is on our side. Reload this page in a moment: that never books or charges twice.';
}
