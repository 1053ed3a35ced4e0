#!/usr/bin/env bash
# Stands in for pg_config while pgrx generates its bindings, in builds that make did not start.
# A plain cargo command gets the pg_config on PATH, so it needs no `cargo pgrx init`. A build by
# cargo-pgrx gets the one that `cargo pgrx init` registered for the version being built.
set -euo pipefail

pg_config=pg_config
if [[ -n ${CARGO_PGRX:-} ]]; then
  feature=$(compgen -e CARGO_FEATURE_PG)
  pg_config=$(env -u PGRX_PG_CONFIG_PATH "$CARGO_PGRX" pgrx info pg-config "${feature#*_PG}")
fi
exec "$pg_config" "$@"
