export const waitsAndTickets = /* sql */ `
create table waits (
  id text collate "C" primary key,
  workflow text not null,
  key text collate "C" not null,
  step text not null,
  events text[] not null,
  needs text not null check (needs in ('any', 'all')),
  ends_on text,
  status text not null check (status in ('OPEN', 'ANSWERED', 'TIMED_OUT', 'WITHDRAWN')),
  opened_at timestamptz not null,
  deadline timestamptz not null
);
create unique index waits_one_open_per_key on waits (key) where status = 'OPEN';
create index waits_by_deadline on waits (deadline) where status = 'OPEN';

create table events (
  source text not null,
  message_id text collate "C" not null,
  seq bigint generated always as identity,
  name text not null,
  key text collate "C",
  data jsonb not null,
  received_at timestamptz not null,
  is_kept boolean not null default false,
  wait_id text collate "C" references waits,
  primary key (source, message_id)
);
create index events_kept on events (key) where is_kept;
create index events_by_wait on events (wait_id) where wait_id is not null;

create table ticket_policy (
  only_row boolean primary key default true check (only_row),
  policy jsonb not null
);
insert into ticket_policy (policy) values ('{"twoApproversAboveMinor": {}, "onTimeout": "escalate"}');

create table tickets (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  caller_id text collate "C" not null,
  idempotency_key text collate "C" not null,
  request_hash text not null,
  opened_by text not null,
  subject text not null,
  description text,
  phone text,
  email text,
  reservation_id text collate "C" references reservations,
  refund_minor integer not null,
  currency text,
  policy jsonb not null,
  approvals_needed integer not null,
  category text,
  priority text,
  status text not null
    check (status in ('AWAITING_APPROVAL', 'ESCALATED', 'APPROVED', 'REJECTED', 'EXPIRED')),
  wait_id text collate "C" not null references waits,
  decision text,
  approver text,
  granted_minor integer,
  shortfall_reason text,
  created_at timestamptz not null,
  notified_at timestamptz,
  decided_at timestamptz,
  finished_at timestamptz,
  constraint tickets_one_per_request unique (caller_id, idempotency_key),
  constraint tickets_refund_needs_reservation check (refund_minor = 0 or reservation_id is not null),
  constraint tickets_grant_within_request check (granted_minor between 0 and refund_minor)
);
create unique index tickets_newest on tickets (seq);
create index tickets_by_status on tickets (status, seq);
create index tickets_by_reservation on tickets (reservation_id);
create index tickets_unfinished on tickets (seq) where finished_at is null;
`;
