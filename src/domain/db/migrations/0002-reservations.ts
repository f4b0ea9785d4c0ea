export const reservations = /* sql */ `
create extension if not exists btree_gist;

create table lots (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  name text not null,
  time_zone text not null,
  country text,
  currency text not null,
  hourly_rate_minor integer not null,
  allow_pay_at_gate boolean not null,
  free_cancellation_minutes integer not null,
  cancellation_fee_percent integer not null,
  is_public boolean not null,
  anonymous_share_percent integer not null
);

create table spots (
  lot_id text collate "C" not null references lots,
  name text collate "C" not null,
  position integer not null,
  state text not null check (state in ('OPEN', 'CLOSED', 'REMOVED')),
  primary key (lot_id, name)
);
create index spots_open on spots (lot_id, position) include (name) where state = 'OPEN';

create table reservations (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  code text collate "C" not null,
  link_token text collate "C",
  caller_id text collate "C" not null,
  idempotency_key text collate "C" not null,
  request_hash text not null,
  lot_id text collate "C" not null references lots,
  lot_name text not null,
  time_zone text not null,
  spot text not null,
  starts_at timestamptz not null,
  ends_at timestamptz not null,
  plate text collate "C",
  phone text collate "C",
  email text collate "C",
  payment_method text not null,
  payment_token text,
  status text not null,
  reason text,
  currency text not null,
  amount_minor integer not null,
  cost_minor integer not null,
  paid_minor integer not null default 0,
  refunded_minor integer not null default 0,
  refunding_minor integer not null default 0,
  disputed_minor integer not null default 0,
  allow_pay_at_gate boolean not null,
  free_cancellation_until timestamptz not null,
  cancellation_fee_minor integer not null,
  pay_by timestamptz not null,
  answer_by timestamptz not null,
  created_at timestamptz not null,
  booked_at timestamptz,
  checked_in_at timestamptz,
  link_requested_at timestamptz,
  cancelled_at timestamptz,
  charge_undone_at timestamptz,
  released_at timestamptz,
  constraint reservations_one_per_request unique (caller_id, idempotency_key),
  constraint reservations_known_status
    check (status in ('HELD', 'PAYMENT_PENDING', 'PAY_AT_GATE', 'COMPLETED', 'CANCELLED')),
  constraint reservations_end_after_start check (ends_at > starts_at),
  constraint reservations_cost_within_price check (cost_minor between 0 and amount_minor),
  constraint reservations_cancelled_with_reason check (status <> 'CANCELLED' or reason is not null),
  constraint reservations_released_only_if_cancelled check (released_at is null or status = 'CANCELLED')
);
create unique index reservations_newest on reservations (seq);
create unique index reservations_by_link on reservations (link_token);
create index reservations_by_code on reservations (code);
create index reservations_by_plate on reservations (plate, ends_at);
create index reservations_by_phone on reservations (phone, seq);
create index reservations_by_email on reservations (email, seq) where email is not null;
create index reservations_unfinished on reservations (seq)
  where status in ('HELD', 'PAYMENT_PENDING') or (status = 'CANCELLED' and released_at is null)
    or link_requested_at is not null;
create index reservations_due on reservations (ends_at) where status = 'PAY_AT_GATE';

create table holds (
  -- Deferred: the hold comes first, because the reservation records its spot.
  reservation_id text collate "C" primary key references reservations deferrable initially deferred,
  lot_id text collate "C" not null,
  spot text collate "C" not null,
  during tstzrange not null,
  foreign key (lot_id, spot) references spots,
  constraint holds_never_overlap exclude using gist (during with &&, lot_id with =, spot with =)
);

create table timeline (
  subject_id text collate "C" not null,
  seq bigint generated always as identity,
  at timestamptz not null,
  actor text not null,
  type text not null,
  data jsonb not null,
  primary key (subject_id, seq)
);
`;
