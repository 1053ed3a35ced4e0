#!/usr/bin/env bash
# Tests the segid that is installed in a running server, which PGHOST, PGPORT and PGUSER name.
# usage: installcheck.sh [PG_REGRESS_OPTION...]
source "$(dirname "$0")/common.sh"

output=target/installcheck
mkdir -p "$output"
exec "$(dirname "$("$PG_CONFIG" --pgxs)")/../test/regress/pg_regress" \
  --bindir="$("$PG_CONFIG" --bindir)" --inputdir=tests/regress --outputdir="$output" \
  --dbname=contrib_regression "$@" segid
