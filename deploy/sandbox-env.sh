#!/bin/sh
# Prints a .env that runs docker-compose.yml against the sandbox, with fresh secrets.
set -eu

secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }

cat <<SETTINGS
COMPOSE_PROFILES=sandbox
PUBLIC_URL=http://holdfast.localhost:3000
POSTGRES_PASSWORD=$(secret)
HOLDFAST_ADMIN_KEY=hf_$(secret)
EVENTS_WEBHOOK_SECRET=whsec_$(secret)
STRIPE_API_URL=http://sandbox:3001
STRIPE_SECRET_KEY=sk_test_sandbox
STRIPE_WEBHOOK_SECRET=whsec_$(secret)
TWILIO_API_URL=http://sandbox:3001
TWILIO_ACCOUNT_SID=AC00000000000000000000000000000000
TWILIO_AUTH_TOKEN=$(secret)
TWILIO_FROM=+15005550006
SMTP_URL=smtp://sandbox:2525
ALERT_EMAIL=on-call@example.com
SETTINGS
