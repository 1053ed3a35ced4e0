#!/usr/bin/env bash
# Builds release 0.1.0 from git history into target/stage-0.1.0/pg<major>, for the upgrade tests.
source "$(dirname "$0")/common.sh"
export LC_COLLATE=C

version=0.1.0
commit=0c895dcf6a4b5b5fd0d18b4976b76150245f77a5
major=$(pg_major)
stage=target/stage-$version/pg$major
[[ ! -d $stage ]] || exit 0

git cat-file -e "$commit^{commit}" 2>/dev/null ||
  fail "the upgrade tests build $version from commit $commit, which is not in this tree's history;" \
    "use a full git clone, or run: git fetch --unshallow"

mkdir -p "${stage%/*}"
tree=$(mktemp -d "$stage.XXXXXX")
trap 'rm -rf "$tree"' EXIT
git archive "$commit" | tar -x -C "$tree"

# Both trees use one target directory and one setting of link-time optimisation, so that the
# dependencies are compiled once. Cargo names a shared library after its crate alone, so the old one
# needs another name: it would otherwise overwrite the current library, which cargo would go on
# taking for up to date.
target=${CARGO_TARGET_DIR:-target}
sed -i 's/^\[lib\]$/&\nname = "segid_released"/' "$tree/Cargo.toml"
CARGO_PROFILE_RELEASE_LTO=fat PGRX_PG_CONFIG_PATH=$PG_CONFIG cargo build --release --locked -p segid \
  --manifest-path "$tree/Cargo.toml" --target-dir "$target" \
  --no-default-features --features "pg$major"

mkdir "$tree/stage"
cp "$target/release/libsegid_released.so" "$tree/stage/segid.so"
cp "$tree/segid.control" "$tree/stage"
cat "$tree"/sql/[0-9]*.sql >"$tree/stage/segid--$version.sql"
chmod a+r "$tree"/stage/*
# The directory appears whole or not at all, so its presence means that the build is done.
mv -T "$tree/stage" "$stage"
