# The official postgres image, with segid. See docs/installing.md.
ARG POSTGRES_TAG=18

FROM docker.io/library/rust:1.95-slim AS rust

FROM docker.io/library/postgres:$POSTGRES_TAG AS build
RUN apt-get update && apt-get install --yes --no-install-recommends \
    build-essential ca-certificates libclang-dev "postgresql-server-dev-$PG_MAJOR"
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo /usr/local/cargo
# pgrx runs rustfmt on the code that it generates, and the rust image has none.
ENV RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH RUSTFMT=true
WORKDIR /src
COPY . .
RUN make install SEGID_NO_APT=1 DESTDIR=target/root

FROM docker.io/library/postgres:$POSTGRES_TAG
COPY --from=build /src/target/root /
