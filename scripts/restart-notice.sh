#!/bin/sh
# Says whether a server must restart when a library with LABEL replaces the file LIBRARY.
# It is also the start of the .deb's preinst, so it uses no other file.
# src/runtime/shared/compatibility.rs explains labels.

# restart_notice LIBRARY LABEL
restart_notice() {
  if [ ! -e "$1" ]; then
    return
  elif grep -qaF "$2" "$1"; then
    echo "segid: this library works beside the one that it replaces, so it needs no restart, unless that one still does."
  else
    echo "segid: restart each running server that uses $1. Until then its new connections cannot draw IDs."
  fi
}
