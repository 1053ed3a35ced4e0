# Every target takes PG_CONFIG=/path/to/pg_config. See docs/development.md.
PG_CONFIG ?= pg_config
export PG_CONFIG

MAJORS := 15 16 17 18
SUITES := behaviour faults servers shipping
VENV := target/venv

.NOTPARALLEL:
.PHONY: all stage stage-released install uninstall package demo bench torture lint clean \
	test test-unit test-clients test-torture test-upgrade test-valgrind test-pgrx test-clone test-all \
	test-releases $(SUITES:%=test-%) setup-build setup-image setup-run setup-test setup-pgrx \
	image installcheck test-image needs-pg18 torture-columns

# The default target, and the one that `pgxn install` builds.
all: stage

stage: setup-build
	scripts/stage.sh

stage-released: setup-build
	scripts/stage-released.sh

install: stage
	scripts/install.sh install

uninstall:
	scripts/install.sh uninstall

# It builds and installs nothing, so that it tests what a package has installed.
installcheck:
	scripts/installcheck.sh $(ARGS)

package: stage
	scripts/package.sh dist

image: needs-pg18 setup-image stage
	scripts/image.sh dist

needs-pg18:
	@"$(PG_CONFIG)" --version | grep -q '^PostgreSQL 18' || \
	{ echo "segid: an image volume needs PostgreSQL 18; pass PG_CONFIG=/path/to/pg_config" >&2; exit 1; }

demo: setup-run stage
	cargo run -p segid-tests --bin demo -- $(ARGS)

bench torture: setup-run stage
	cargo run --release -p segid-tests --bin $@ -- $(ARGS)

torture: torture-columns

torture-columns: setup-test stage
	SEGID_ROUNDS=$${SEGID_ROUNDS:-25} cargo test -p segid-tests --test faults -- columns::steps

test: test-unit $(SUITES:%=test-%) test-torture

test-unit: setup-build
	scripts/cargo-pg.sh test --lib -- $(ARGS)

$(SUITES:%=test-%): test-%: setup-test stage
	cargo test -p segid-tests --test $* -- $(ARGS)

test-shipping: $(VENV)/.clients

# It builds the earlier releases from git history. UPDATE_FIXTURES=1 has them write their fixtures.
test-releases: setup-run stage stage-released
	cargo test -p segid-tests --test shipping -- --ignored $(or $(ARGS),releases::)

test-clients: setup-run stage $(VENV)/.clients examples/node_modules/.package-lock.json
	scripts/setup.sh clients
	cargo test -p segid-tests --test shipping -- --include-ignored $(or $(ARGS),clients::)

test-torture: setup-run stage
	cargo test -p segid-tests --bin torture
	cargo run -p segid-tests --bin torture -- --seconds 15 --seed 1

# From PG_CONFIG to NEW_PG_CONFIG, which is a fetched PostgreSQL 18 unless given.
test-upgrade: setup-run stage
	new=$${NEW_PG_CONFIG:-$$(scripts/fetch-postgres.sh 18)} && \
	$(MAKE) stage PG_CONFIG="$$new" && \
	NEW_PG_CONFIG="$$new" cargo test -p segid-tests --test shipping -- --ignored pg_upgrade

test-image: needs-pg18 setup-test stage
	cargo test -p segid-tests --test shipping -- --ignored image_volume

test-valgrind: setup-run stage
	scripts/setup.sh valgrind
	scripts/test-valgrind.sh $(ARGS)

# By default cargo-pgrx passes a linker flag that would have every dependency compiled again.
test-pgrx: setup-pgrx setup-run stage
	cargo_pgrx=$$(scripts/fetch-cargo-pgrx.sh) && rm -rf target/pgrx-package && \
	CARGO_PGRX_DISABLE_GC_SECTIONS_WORKAROUND=1 PGRX_PG_CONFIG_PATH="$(PG_CONFIG)" \
		"$$cargo_pgrx" pgrx package --pg-config "$(PG_CONFIG)" --out-dir target/pgrx-package
	cargo test -p segid-tests --test shipping -- --ignored cargo_pgrx

test-clone:
	clone=$$(mktemp -d) && trap 'rm -rf "$$clone"' EXIT && \
	git clone "file://$(CURDIR)" "$$clone" && \
	$(MAKE) -C "$$clone" test-shipping ARGS=first_example

test-all:
	for major in $(MAJORS); do \
		pg_config=$$(scripts/fetch-postgres.sh $$major) && \
		$(MAKE) test PG_CONFIG="$$pg_config" || exit; \
	done
	$(MAKE) test-releases test-upgrade PG_CONFIG="$$(scripts/fetch-postgres.sh $(firstword $(MAJORS)))"
	$(MAKE) test-image PG_CONFIG="$$(scripts/fetch-postgres.sh 18)"

lint: $(VENV)/.linters
	scripts/setup.sh build lint
	cargo fmt --all --check
	scripts/cargo-pg.sh clippy --all-targets -- -D warnings
	cargo clippy -p segid-tests --all-targets -- -D warnings
	shellcheck --external-sources --source-path=SCRIPTDIR .ci/run scripts/*.sh examples/*/*.sh
	cd examples && ../$(VENV)/bin/ruff check --config pyproject.toml . ../tests
	cd examples && ../$(VENV)/bin/ruff format --check --config pyproject.toml . ../tests
	cd examples && ../$(VENV)/bin/mypy

clean:
	rm -rf target dist examples/node_modules

setup-build setup-image setup-run setup-test setup-pgrx: setup-%:
	@scripts/setup.sh $*

$(VENV)/.clients: examples/requirements.txt tests/requirements.txt
	scripts/setup.sh python
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet $(^:%=--requirement %)
	touch $@

$(VENV)/.linters: examples/requirements-lint.txt $(VENV)/.clients
	$(VENV)/bin/pip install --quiet --requirement $<
	touch $@

examples/node_modules/.package-lock.json: examples/package.json examples/package-lock.json
	cd examples && npm ci --no-audit --no-fund
