#!/usr/bin/env bash
# Copies the staged extension into the PostgreSQL that PG_CONFIG names, or removes it from there.
# usage: [DESTDIR=DIR] install.sh install|uninstall
source "$(dirname "$0")/common.sh"
source scripts/restart-notice.sh

libraries=${DESTDIR:-}$("$PG_CONFIG" --pkglibdir)
extensions=${DESTDIR:-}$("$PG_CONFIG" --sharedir)/extension

elevate=()
[[ -n ${DESTDIR:-} || (-w $libraries && -w $extensions) ]] || elevate=(as_root)

case ${1:-} in
install)
  label=$(staged_label)
  notice=$(restart_notice "$libraries/segid.so" "$label")
  copy_staged "$libraries" "$extensions" "${elevate[@]}"
  echo "Installed segid for PostgreSQL $(pg_major). In each database, run: CREATE EXTENSION segid;"
  [[ -z $notice ]] || echo "$notice"
  ;;
uninstall)
  "${elevate[@]}" rm -fv "$libraries/segid.so" "$extensions/segid.control" "$extensions"/segid--*.sql
  ;;
*) fail "usage: install.sh install|uninstall" ;;
esac
