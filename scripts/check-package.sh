#!/usr/bin/env bash
# Installs the committed Holdfast outside the checkout, from a tarball and from a git URL, and books a spot with each.
# Usage: check-package.sh [folder of another Node.js, to run the git install with]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
dev=
trap '[ -z "$dev" ] || { kill "$dev" && wait "$dev"; } || true; rm -rf "$work"' EXIT
# When this runs as root, PostgreSQL's own user must be able to reach its data.
chmod 755 "$work"

free_port() {
  node -e "const s = require('net').createServer().listen(0, '127.0.0.1', () => { console.log(String(s.address().port)); s.close(); })"
}

install_and_book() {
  mkdir "$work/$1"
  cd "$work/$1"
  echo '{ "private": true }' >package.json
  install=(npm install --prefer-offline --no-audit --no-fund --loglevel=error "$2")
  # Once more, in case a download broke.
  "${install[@]}" || "${install[@]}"

  : >dev.log
  PORT=$(free_port) SANDBOX_PORT=0 HOLDFAST_DATA_DIR=data node_modules/.bin/holdfast dev >dev.log 2>&1 &
  dev=$!
  for _ in $(seq 600); do
    if grep -q -e "-d '" dev.log || ! kill -0 "$dev"; then break; fi
    sleep 1
  done
  # The command that `holdfast dev` prints. Repeating it is safe, and shows the booking as it now stands.
  booking=$(sed -n "/^ *curl /,/-d '/p" dev.log)
  for _ in $(seq 60); do
    answer=$(bash -c "$booking" || true)
    [[ -n $booking && $answer != *'"paidMinor":750'* ]] || break
    sleep 1
  done
  if [[ $answer != *'"paidMinor":750'* ]]; then
    cat dev.log >&2
    echo "No spot was booked from the $1 install: $answer" >&2
    exit 1
  fi
  # The pages and the API's reference need files that are not code.
  url=$(awk '{ print $3; exit }' <<<"$booking")
  for path in / /docs /docs/assets/swagger-ui.css /openapi.json; do
    curl --silent --show-error --fail --output /dev/null "${url%/v1/*}$path"
  done
  kill "$dev"
  wait "$dev"
  dev=
  echo "Booked a spot from the $1 install, on Node.js $(node --version)"
}

cd "$root"
npm pack --silent --pack-destination "$work" >/dev/null
install_and_book tarball "$work"/holdfast-*.tgz

# A repository of its own, since CI's checkout may be shallow or on no branch.
mkdir "$work/repository"
git -C "$root" archive HEAD | tar -x -C "$work/repository"
git -C "$work/repository" init --quiet
git -C "$work/repository" add --all
git -C "$work/repository" -c user.name=check -c user.email=check@example.com commit --quiet --message Check
PATH=${1:+$1:}$PATH install_and_book git "git+file://$work/repository"
