#!/usr/bin/env bash
# Runs tests of the behaviour suite with their servers under Valgrind's memcheck, and fails on any
# report. One without segid in its stack counts too: PostgreSQL may be reading what segid left unset.
# usage: test-valgrind.sh [ARGUMENT OF THE TEST RUNNER...]
source "$(dirname "$0")/common.sh"

# The tests that reach most of the unsafe code.
core=(assign:: call_sites:: encodings:: gapless:: gaps:: uuids:: columns::at_commit::rows
  columns::audit::audit_names columns::numbering::a_rollback columns::numbering::merge
  columns::partitions::a_row columns::removal::a_truncate columns::supplied::an_edit)
(($#)) || set -- "${core[@]}"

# The servers may run as another user, who must be able to reach this directory and write to it.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 1733 "$work"
install -m 644 scripts/valgrind.supp "$work"

options=(--quiet --leak-check=no --num-callers=40 --vgdb=no
  "--suppressions=$work/valgrind.supp" "--log-file=$work/%p.log")
status=0
SEGID_SERVER_WRAPPER="valgrind ${options[*]}" \
  nice cargo test -p segid-tests --test behaviour -- "$@" || status=$?

logs=("$work"/*.log)
[[ -e ${logs[0]} ]] || fail "no server ran under Valgrind"
reports=target/valgrind-reports.txt
cat "${logs[@]}" >"$reports"
if [[ -s $reports ]]; then
  head -n 100 "$reports"
  fail "Valgrind reported errors; all are in $reports"
fi
echo "Valgrind watched ${#logs[@]} processes, and reported nothing."
exit "$status"
