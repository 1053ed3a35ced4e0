#!/usr/bin/env bash
# Builds each earlier release from git history into target/stage-<version>/pg<major>, unless it is
# there, for `make test-releases`.
source "$(dirname "$0")/common.sh"
shopt -s nullglob
export LC_COLLATE=C

major=$(pg_major)
target=${CARGO_TARGET_DIR:-target}
tree=
trap 'rm -rf "$tree"' EXIT

# stage_release VERSION COMMIT
stage_release() {
  local version=$1 commit=$2 stage=target/stage-$1/pg$major
  [[ ! -d $stage ]] || return 0
  git cat-file -e "$commit^{commit}" 2>/dev/null ||
    fail "release $version is built from commit $commit, which is not in this tree's history;" \
      "use a full git clone, or run: git fetch --unshallow"

  mkdir -p "${stage%/*}"
  tree=$(mktemp -d "$stage.XXXXXX")
  git archive "$commit" | tar -x -C "$tree"

  # All trees use one target directory, so that the dependencies are compiled once. Link-time
  # optimisation would have them compiled again. Cargo would take an old crate for the current one
  # and overwrite it, so the old library gets another name, and its macros another version.
  sed -i -e '/^lto = /d' -e 's/^\[lib\]$/&\nname = "segid_released"/' "$tree/Cargo.toml"
  [[ ! -d $tree/macros ]] ||
    sed -i "s/^\[package\]$/&\nversion = \"$version\"/" "$tree/macros/Cargo.toml"
  # The tests ask little of an old library, so the quickest build of it will do.
  PGRX_PG_CONFIG_PATH=$PG_CONFIG cargo build --release -p segid \
    --manifest-path "$tree/Cargo.toml" --target-dir "$target" \
    --config profile.release.package.segid.opt-level=0 \
    --config profile.release.package.segid.codegen-units=16 \
    --no-default-features --features "pg$major"

  mkdir "$tree/stage"
  cp "$target/release/libsegid_released.so" "$tree/stage/segid.so"
  cp "$tree/segid.control" "$tree"/sql/segid--*--*.sql "$tree/stage"
  cat "$tree"/sql/[0-9]*.sql >"$tree/stage/segid--$version.sql"
  chmod a+r "$tree"/stage/*
  # The directory appears whole or not at all, so its presence means that the build is done.
  mv -T "$tree/stage" "$stage"
  rm -rf "$tree"
}

stage_release 0.1.0 0c895dcf6a4b5b5fd0d18b4976b76150245f77a5
stage_release 0.2.0 0553f8b8e17e1e7e7b10bc3031be88ef7a2ba682
