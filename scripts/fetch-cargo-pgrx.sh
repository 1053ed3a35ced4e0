#!/usr/bin/env bash
# Builds the cargo-pgrx that matches our pgrx into target/tools, once, and prints its path.
source "$(dirname "$0")/common.sh"

version=$(sed -n 's/^pgrx = { version = "=\([^"]*\)".*/\1/p' Cargo.toml)
root=target/tools/cargo-pgrx-$version

# It spends its time waiting for cargo, so the quickest build of it will do.
[[ -x $root/bin/cargo-pgrx ]] ||
  CARGO_PROFILE_DEV_DEBUG=false cargo install cargo-pgrx --version "$version" \
    --locked --debug --quiet --root "$root" >&2
echo "$PWD/$root/bin/cargo-pgrx"
