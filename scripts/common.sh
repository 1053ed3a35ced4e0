# shellcheck shell=bash
# Sourced by the other scripts, which then run from the root of the source tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
PG_CONFIG=${PG_CONFIG:-pg_config}

fail() {
  echo "segid: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

pg_major() {
  "$PG_CONFIG" --version | sed -E 's/^[^0-9]*([0-9]+).*/\1/'
}

require_supported() {
  grep -q "^pg$1 = " Cargo.toml ||
    fail "PostgreSQL $1 is not supported; install one of 15 to 18 and pass PG_CONFIG=/path/to/pg_config"
}

extension_version() {
  sed -n "s/^default_version *= *'\(.*\)'/\1/p" segid.control
}

stage_dir() {
  echo "${SEGID_STAGE:-target/stage}/pg$(pg_major)"
}

# What `make install` and the .deb say when they replace a different library.
upgrade_notice() {
  echo "segid: this replaces a different library, so calls can fail until you finish the upgrade."
  echo "segid: restart each running server, then run in each database: ALTER EXTENSION segid UPDATE;"
}

# copy_staged LIBRARY_DIR EXTENSION_DIR [sudo]
# The library is renamed into place. A running server then keeps the one that it has mapped, and a
# new connection never loads half a file, which would crash the server.
copy_staged() {
  local stage
  stage=$(stage_dir)
  "${@:3}" install -D -m 755 "$stage/segid.so" "$1/segid.so.new"
  "${@:3}" mv -f "$1/segid.so.new" "$1/segid.so"
  "${@:3}" install -D -m 644 -t "$2" "$stage/segid.control" "$stage"/segid--*.sql
}
