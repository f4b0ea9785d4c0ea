import type { ComponentChildren, VNode } from 'preact';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../domain/clock.js';
import { formatInstant } from '../../domain/input/times.js';
import { useVisit, withQuery } from '../http/visit.js';
import { duration } from './format.js';
import { Icon, type IconName } from './icons.js';

export type Tone = 'good' | 'warn' | 'bad' | 'info' | 'plain';

export interface Parent {
  children?: ComponentChildren;
}

export function Card({
  title,
  aside,
  children,
}: Parent & { title?: string; aside?: ComponentChildren }): VNode {
  return (
    <section class="card stack">
      {title && (
        <div class="spread">
          <h2>{title}</h2>
          {aside}
        </div>
      )}
      {children}
    </section>
  );
}

export function Badge({ tone, children }: Parent & { tone: Tone }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Notice({ tone, role, children }: Parent & { tone: Tone; role?: 'alert' | 'status' }): VNode {
  return (
    <div class={`notice ${tone}`} role={role}>
      <Icon name={tone === 'good' ? 'check' : tone === 'info' ? 'clock' : 'alert'} />
      <div>{children}</div>
    </div>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <p class="strong">{title}</p>
      <p class="muted">{children}</p>
    </div>
  );
}

/** Labelled values. Those that are empty or false are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of).map(([label, value]) =>
        value ? (
          <div>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}

export function Stat({
  label,
  value,
  tone,
  children,
}: Parent & { label: string; value: string; tone?: Tone }): VNode {
  return (
    <div class={`card stat ${tone ?? ''}`}>
      <p class="muted">{label}</p>
      <p class="figure">{value}</p>
      <p class="muted small">{children}</p>
    </div>
  );
}

export function Plate({ plate }: { plate: string | null }): VNode {
  return plate === null ? <span class="muted">Erased</span> : <span class="plate">{plate}</span>;
}

/** The script fetches the page again while `everyMs` is set, and swaps this part if it has changed. */
export function Live({ id, everyMs, children }: Parent & { id: string; everyMs: number | undefined }): VNode {
  return (
    <div id={id} class="stack" data-live={everyMs}>
      {children}
    </div>
  );
}

/** The script keeps the last hour ticking. */
export function Countdown({ until }: { until: Date }): VNode {
  const leftMs = Math.max(0, until.getTime() - useVisit().now.getTime());
  const seconds = String(Math.floor((leftMs % MINUTE_MS) / SECOND_MS)).padStart(2, '0');
  const isTicking = leftMs < HOUR_MS;
  return (
    <time dateTime={until.toISOString()} data-countdown={isTicking ? '' : undefined}>
      {isTicking ? `${Math.floor(leftMs / MINUTE_MS)}:${seconds}` : duration(leftMs)}
    </time>
  );
}

/** For moments that belong to no lot, and so have no time zone. */
export function Ago({ at }: { at: Date }): VNode {
  const ms = useVisit().now.getTime() - at.getTime();
  return (
    <time dateTime={at.toISOString()} title={formatInstant(at, 'UTC')}>
      {ms < MINUTE_MS ? 'just now' : `${duration(ms)} ago`}
    </time>
  );
}

export function Pager({ nextCursor }: { nextCursor: string | null }): VNode | null {
  const { request, query } = useVisit();
  if (!nextCursor && !query.cursor) return null;
  const linkTo = (cursor?: string): string => withQuery(request.path, { ...query, done: undefined, cursor });
  return (
    <nav class="actions" aria-label="Pages">
      {query.cursor && (
        <a class="button" href={linkTo()}>
          Newest
        </a>
      )}
      {nextCursor && (
        <a class="button" href={linkTo(nextCursor)}>
          Older
        </a>
      )}
    </nav>
  );
}

/** Links that filter a list by `status`. */
export function Tabs({ current, of }: { current: string; of: Record<string, string> }): VNode {
  const { request } = useVisit();
  return (
    <nav class="tabs" aria-label="Filter">
      {Object.entries(of).map(([status, label]) => (
        <a href={withQuery(request.path, { status })} aria-current={status === current ? 'true' : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
