#!/bin/sh
# Creates TEMPORAL_NAMESPACE on TEMPORAL_ADDRESS, waiting for the server. Safe to repeat.
set -eu

for _ in $(seq 60); do
  temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1 && exit 0
  temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 168h || sleep 2
done
echo "Could not create the namespace $TEMPORAL_NAMESPACE" >&2
exit 1
