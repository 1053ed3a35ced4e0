#!/usr/bin/env bash
# Packs the staged extension as an OCI image, in the layout of CloudNativePG's image volumes.
# usage: image.sh OUTPUT_DIR
source "$(dirname "$0")/common.sh"
umask 022

output=${1:?usage: image.sh OUTPUT_DIR}
tag=$(extension_version)-pg$(pg_major)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$output"

copy_staged "$work/files/lib" "$work/files/share/extension"
install -D -m 644 -t "$work/files/licenses/segid" LICENSE
# Not `umoci insert`: in version 0.4 it leaves off the end of the layer's archive.
tar -C "$work/files" --owner=0 --group=0 --sort=name -cf "$work/layer.tar" lib licenses share

umoci init --layout "$work/image"
umoci new --image "$work/image:$tag"
umoci raw add-layer --image "$work/image:$tag" "$work/layer.tar"
umoci gc --layout "$work/image"

archive=$output/segid-$tag-linux-$(uname -m).oci.tar
tar -C "$work/image" --owner=0 --group=0 -cf "$archive" oci-layout index.json blobs
echo "$archive"
