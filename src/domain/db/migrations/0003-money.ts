export const money = /* sql */ `
create table payment_attempts (
  id text collate "C" primary key,
  reservation_id text collate "C" not null references reservations,
  number integer not null,
  status text not null check (status in ('OPEN', 'PAID', 'VOID')),
  amount_minor integer not null,
  gateway_id text collate "C" not null,
  intent_id text collate "C",
  payer_url text,
  created_at timestamptz not null,
  void_ordered_at timestamptz
);
create index payment_attempts_by_reservation on payment_attempts (reservation_id, number);
create index payment_attempts_by_gateway_id on payment_attempts (gateway_id);
create index payment_attempts_by_intent on payment_attempts (intent_id);
-- The promise of no double charge: another attempt is possible only once the last one is void.
create unique index payment_attempts_one_can_charge on payment_attempts (reservation_id) where status <> 'VOID';
create index payment_attempts_to_void on payment_attempts (void_ordered_at)
  where status = 'OPEN' and void_ordered_at is not null;

create table ledger (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  reservation_id text collate "C" not null references reservations,
  payment_id text collate "C" not null,
  kind text not null,
  method text not null,
  amount_minor integer not null,
  currency text not null,
  reference text collate "C",
  actor text not null,
  at timestamptz not null,
  constraint ledger_sign_follows_kind check (
    (kind in ('payment', 'refund_reversal', 'dispute_reversal') and amount_minor > 0)
    or (kind in ('refund', 'repayment', 'dispute') and amount_minor < 0)
  )
);
create unique index ledger_in_order on ledger (seq);
create index ledger_by_reservation on ledger (reservation_id);
create index ledger_by_reference on ledger (reference);
create index ledger_by_time on ledger (at);

create function refuse_ledger_rewrite() returns trigger language plpgsql as $$
begin
  raise exception 'The ledger is append-only';
end $$;
create trigger ledger_is_append_only before update or delete or truncate on ledger
  for each statement execute function refuse_ledger_rewrite();

create table refunds (
  id text collate "C" primary key,
  seq bigint generated always as identity,
  reservation_id text collate "C" not null references reservations,
  payment_id text collate "C" not null references ledger,
  cause text not null,
  status text not null
    check (status in ('ORDERED', 'PENDING', 'SUCCEEDED', 'FAILED', 'BY_HAND', 'REPAID', 'VOID')),
  amount_minor integer not null constraint refunds_are_positive check (amount_minor > 0),
  currency text not null,
  key_round integer not null default 0,
  gateway_id text collate "C" constraint refunds_one_per_gateway_refund unique,
  failure_reason text,
  created_at timestamptz not null
);
create index refunds_by_reservation on refunds (reservation_id);
create index refunds_under_way on refunds (created_at) where status in ('ORDERED', 'PENDING');

create table breaker (
  name text primary key,
  state text not null check (state in ('CLOSED', 'OPEN', 'HALF_OPEN')),
  failures integer not null,
  generation integer not null,
  blocked_until timestamptz
);
insert into breaker values ('gateway', 'CLOSED', 0, 0, null);
`;
