#!/usr/bin/env bash
# Runs a cargo command on the extension, for the PostgreSQL that PG_CONFIG names.
# usage: cargo-pg.sh build|test|clippy [ARGUMENT...]
#
# Always in the release profile and in one target directory: cargo keeps each major's bindings
# apart, so they are generated once, and all other dependencies are shared.
source "$(dirname "$0")/common.sh"

command -v cargo >/dev/null || fail "cargo is not on PATH; install Rust, and run make without sudo"
major=$(pg_major)
require_supported "$major"

PGRX_PG_CONFIG_PATH=$PG_CONFIG \
  exec cargo "$1" --release -p segid --no-default-features \
  --features "pg$major,no-embedded-sql" "${@:2}"
