export const outboxAndAttention = /* sql */ `
create table outbox (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  subject_id text collate "C" not null,
  channel text not null,
  recipient text,
  envelope jsonb not null,
  status text not null default 'PENDING' check (status in ('PENDING', 'SENT', 'PARKED', 'DROPPED')),
  attempts integer not null default 0,
  created_at timestamptz not null,
  available_at timestamptz not null,
  sent_at timestamptz,
  provider_id text,
  delivery_status text,
  last_error text
);
create index outbox_by_subject on outbox (subject_id, seq);
create index outbox_pending on outbox (channel, available_at) where status = 'PENDING';

create table webhook_deliveries (
  seq bigint generated always as identity primary key,
  message_id text collate "C" not null,
  subject_id text collate "C" not null,
  type text not null,
  endpoint text not null,
  attempt integer not null,
  succeeded boolean not null,
  result text not null,
  at timestamptz not null
);

create table schedules (
  name text primary key,
  due_at timestamptz not null
);

create table attention (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  kind text not null,
  reference text collate "C" not null,
  reservation_id text collate "C",
  ticket_id text collate "C",
  summary text not null,
  amount_minor integer,
  currency text,
  raised_at timestamptz not null,
  alerted_at timestamptz,
  resolved_at timestamptz,
  resolved_by text,
  resolution text
);
create unique index attention_newest on attention (seq);
create index attention_open on attention (seq) where resolved_at is null;
create index attention_to_alert on attention (seq) where resolved_at is null and alerted_at is null;
create index attention_by_reservation on attention (reservation_id);
`;
