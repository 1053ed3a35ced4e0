#!/usr/bin/env bash
# Fetches a major version of PostgreSQL from conda-forge, once, and prints the path of its pg_config.
# usage: [SEGID_SERVERS=DIR] fetch-postgres.sh MAJOR
source "$(dirname "$0")/common.sh"
umask 022

major=${1:?usage: fetch-postgres.sh MAJOR}
# Not under $HOME: when root runs the tests, the user postgres must be able to read these.
servers=${SEGID_SERVERS:-/var/tmp/segid-servers-$EUID}
mkdir -p "$servers"
[[ -O $servers && ! -L $servers ]] || fail "$servers is not a directory of yours; set SEGID_SERVERS"

prefix=$servers/$major
if [[ ! -e $prefix/.complete ]]; then
  command -v micromamba >/dev/null ||
    fail "fetching PostgreSQL $major needs micromamba on PATH; install it, or pass PG_CONFIG to make test"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "postgresql=$major" >&2
  touch "$prefix/.complete"
fi
echo "$prefix/bin/pg_config"
