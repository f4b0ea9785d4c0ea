export const web = /* sql */ `
create table sessions (
  token_hash text collate "C" primary key,
  key_id text not null references api_keys,
  expires_at timestamptz not null
);
create index sessions_by_expiry on sessions (expires_at);

create table allowances (
  id text collate "C" primary key,
  used integer not null,
  resets_at timestamptz not null
);
create index allowances_by_reset on allowances (resets_at);

create index lots_public on lots (name) where is_public;
create index reservations_anonymous_unpaid on reservations (lot_id, ends_at)
  where caller_id = 'driver' and status <> 'CANCELLED' and (status <> 'COMPLETED' or amount_minor = 0);
`;
