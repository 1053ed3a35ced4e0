#!/usr/bin/env bash
# Installs the Debian or Ubuntu packages that are missing for a job. It creates no cluster and
# restarts none. On other systems, or if SEGID_NO_APT is set, it does nothing; see docs/installing.md.
# usage: setup.sh build|image|run|test|python|clients|lint|valgrind|pgrx...
source "$(dirname "$0")/common.sh"
[[ -z ${SEGID_NO_APT:-} ]] || exit 0
command -v apt-get >/dev/null || exit 0

refreshed=false
refresh() {
  $refreshed || as_root apt-get update -qq >&2
  refreshed=true
}

# Sets `major` to the version of the distribution's PostgreSQL that we build for, or to nothing
# if PG_CONFIG names one from elsewhere.
find_packaged_major() {
  major=
  if ! command -v "$PG_CONFIG" >/dev/null; then
    [[ $PG_CONFIG == pg_config ]] || fail "PG_CONFIG=$PG_CONFIG does not exist"
    refresh
    major=$(apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
  elif [[ $("$PG_CONFIG" --bindir) == /usr/lib/postgresql/* ]]; then
    major=$(pg_major)
  fi
  [[ -z $major ]] || require_supported "$major"
}

find_packaged_major
# A pg_config proves nothing: libpq-dev provides one without the server or its headers.
build=(build-essential libclang-dev ${major:+"postgresql-server-dev-$major"})
# postgresql-common makes the user postgres.
run=("${build[@]}" postgresql-common ${major:+"postgresql-$major"})

wanted=()
for job; do
  case $job in
  build) wanted+=("${build[@]}") ;;
  image) wanted+=(umoci) ;;
  run) wanted+=("${run[@]}") ;;
  test) wanted+=("${run[@]}" openssl pgbouncer lintian umoci) ;;
  python) wanted+=(python3-venv) ;;
  clients)
    wanted+=(rake ruby-activerecord ruby-pg)
    wanted+=(default-jdk-headless libpostgresql-jdbc-java libhibernate3-java libjavassist-java)
    ;;
  lint) wanted+=(shellcheck) ;;
  valgrind) wanted+=(valgrind) ;;
  pgrx) wanted+=("${build[@]}" libssl-dev pkg-config) ;;
  *) fail "unknown job $job" ;;
  esac
done

missing=()
for package in "${wanted[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
    missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}"
refresh
# By default apt upgrades all that is built from the same source: with the headers, the server.
install=(apt-get install -qq --yes --no-upgrade --no-remove --no-install-recommends
  --option DPkg::Lock::Timeout=300
  --option APT::Get::Upgrade-By-Source-Package=false "${missing[@]}")

# --no-upgrade does not bind dependencies, and upgrading a server restarts its clusters.
plan=$(LC_ALL=C "${install[@]}" --simulate)
if grep -E '^Inst postgresql-[0-9]+ \[' <<<"$plan"; then
  fail "this would upgrade and restart PostgreSQL; when that suits you, run: apt-get install ${missing[*]}"
fi

no_cluster=/etc/postgresql-common/createcluster.d/segid-setup.conf
trap 'as_root rm -f "$no_cluster"' EXIT
as_root mkdir -p "${no_cluster%/*}"
echo 'create_main_cluster = false' | as_root tee "$no_cluster" >/dev/null
as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 "${install[@]}"
