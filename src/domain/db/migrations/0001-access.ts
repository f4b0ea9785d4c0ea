export const access = /* sql */ `
create table api_keys (
  id text primary key,
  seq bigint generated always as identity,
  name text not null,
  role text not null,
  email text,
  key_hash text not null constraint api_keys_one_per_secret unique,
  created_at timestamptz not null,
  revoked_at timestamptz,
  is_replaced boolean not null default false
);
`;
