#!/usr/bin/env bash
# Packs the staged extension as a .deb, for Debian's layout, and as a tarball, for any other.
# usage: [DEBFULLNAME=NAME DEBEMAIL=ADDRESS] package.sh OUTPUT_DIR
source "$(dirname "$0")/common.sh"
umask 022

output=${1:?usage: package.sh OUTPUT_DIR}
major=$(pg_major)
version=$(extension_version)
name=postgresql-$major-segid
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$output"

folder=$name-$version-linux-$(uname -m)
copy_staged "$work/$folder/lib" "$work/$folder/extension"
install -m 644 LICENSE "$work/$folder"
tar -C "$work" --owner=0 --group=0 -czf "$output/$folder.tar.gz" "$folder"
echo "$output/$folder.tar.gz"

# dpkg-shlibdeps only runs beside a debian/control.
install -D /dev/null "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "$folder/lib/segid.so")

copy_staged "$work/deb/usr/lib/postgresql/$major/lib" "$work/deb/usr/share/postgresql/$major/extension"
strip --strip-unneeded --remove-section=.comment "$work/deb/usr/lib/postgresql/$major/lib/segid.so"
install -D -m 644 LICENSE "$work/deb/usr/share/doc/$name/copyright"

# Debian requires an address. The project has none, and the domain .invalid says so.
maintainer="${DEBFULLNAME:-The segid project} <${DEBEMAIL:-none@segid.invalid}>"
gzip -9n >"$work/deb/usr/share/doc/$name/changelog.gz" <<EOF
$name ($version) unstable; urgency=medium

  * Package segid $version for PostgreSQL $major.

 -- $maintainer  $(date -R)
EOF

architecture=$(dpkg --print-architecture)
install -D -m 644 /dev/stdin "$work/deb/DEBIAN/control" <<EOF
Package: $name
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Section: database
Priority: optional
Installed-Size: $(du -sk "$work/deb" | cut -f1)
Depends: postgresql-$major, ${libraries#shlibs:Depends=}
Description: business IDs and snowflakes for PostgreSQL column defaults
 Issues order numbers, invoice numbers and 64-bit snowflakes from inside
 PostgreSQL $major. It needs no preloading. An upgrade needs a restart.
EOF
library=usr/lib/postgresql/$major/lib/segid.so
install -m 755 /dev/stdin "$work/deb/DEBIAN/preinst" <<EOF
#!/bin/sh
set -e
old="\${DPKG_ROOT:-}/$library"
if [ "\$1" != abort-upgrade ] && [ -e "\$old" ] &&
  [ "\$(sha256sum <"\$old")" != "$(sha256sum <"$work/deb/$library")" ]; then
  echo "$(upgrade_notice)"
fi
EOF
deb=$output/${name}_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$work/deb" "$deb" >/dev/null
echo "$deb"
