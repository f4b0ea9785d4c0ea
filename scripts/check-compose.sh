#!/usr/bin/env bash
# Has Compose itself read docker-compose.yml, which needs no Docker engine. Usage: check-compose.sh <compose command>
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$root/docker-compose.yml" "$work"
cd "$work"

cp "$root/.env.example" .env
if "$@" config --quiet 2>complaint || ! grep -q POSTGRES_PASSWORD complaint; then
  echo 'Compose must refuse a .env without POSTGRES_PASSWORD' >&2
  exit 1
fi

echo POSTGRES_PASSWORD=example >>.env
"$@" config --services >services
if grep -qx sandbox services; then
  echo 'The sandbox must not run in production' >&2
  exit 1
fi

sh "$root/deploy/sandbox-env.sh" >.env
"$@" config --services >services
grep -qx sandbox services
echo 'docker-compose.yml is valid'
