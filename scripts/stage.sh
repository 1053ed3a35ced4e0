#!/usr/bin/env bash
# Builds the files of the extension into target/stage/pg<major>.
source "$(dirname "$0")/common.sh"
shopt -s nullglob
export LC_COLLATE=C

scripts/cargo-pg.sh build

stage=$(stage_dir)
mkdir -p "$stage"
draft=$(mktemp -d "$stage.XXXXXX")
trap 'rm -rf "$draft"' EXIT

cp "${CARGO_TARGET_DIR:-target}/release/libsegid.so" "$draft/segid.so"
cp segid.control sql/segid--*--*.sql "$draft"
cat sql/[0-9]*.sql </dev/null >"$draft/segid--$(extension_version).sql"
chmod a+r "$draft"/*

for file in "$stage"/*; do
  [[ -e $draft/${file##*/} ]] || rm "$file"
done
# By renaming, so that a test that starts meanwhile never reads half a file.
mv "$draft"/* "$stage"
