#!/usr/bin/env bash
# Copies the staged extension into the PostgreSQL that PG_CONFIG names, or removes it from there.
# usage: [DESTDIR=DIR] install.sh install|uninstall
source "$(dirname "$0")/common.sh"

libraries=${DESTDIR:-}$("$PG_CONFIG" --pkglibdir)
extensions=${DESTDIR:-}$("$PG_CONFIG" --sharedir)/extension

elevate=()
[[ -n ${DESTDIR:-} || (-w $libraries && -w $extensions) ]] || elevate=(as_root)

case ${1:-} in
install)
  notice="In each database, run: CREATE EXTENSION segid;"
  if [[ -e $libraries/segid.so ]] && ! cmp -s "$libraries/segid.so" "$(stage_dir)/segid.so"; then
    notice=$(upgrade_notice)
  fi
  copy_staged "$libraries" "$extensions" "${elevate[@]}"
  echo "Installed segid for PostgreSQL $(pg_major)."
  echo "$notice"
  ;;
uninstall)
  "${elevate[@]}" rm -fv "$libraries/segid.so" "$extensions/segid.control" "$extensions"/segid--*.sql
  ;;
*) fail "usage: install.sh install|uninstall" ;;
esac
