\echo Use "CREATE EXTENSION segid" to load this file. \quit

-- An ordinary role may run this script with a superuser's rights. So it resolves no name through
-- that role's schemas, and never takes over an object that exists.
SET LOCAL search_path = pg_catalog, pg_temp;

CREATE SCHEMA segid;
COMMENT ON SCHEMA segid IS 'generators of business IDs and snowflakes';

-- The library reads these tables directly, so they are heaps whatever the default access method.
CREATE TABLE segid.generators (
    name               text COLLATE "C" PRIMARY KEY,
    format             text NOT NULL,
    former_formats     text[] NOT NULL,
    reset              text NOT NULL,
    fiscal_start_month bigint NOT NULL,
    time_zone          text NOT NULL,
    start              bigint NOT NULL,
    overflow           text NOT NULL,
    max_length         bigint,
    step               bigint NOT NULL,
    cache              bigint NOT NULL,
    scoped             boolean NOT NULL,
    gapless            boolean NOT NULL,
    scramble_key       bigint,
    usage_role         text,
    nonce              bigint NOT NULL,
    -- 'hub' is a member's copy of its hub's row; 'retired' is such a copy after leaving.
    origin             text NOT NULL DEFAULT 'local' CHECK (origin IN ('local', 'hub', 'retired')),
    created_at         timestamptz NOT NULL DEFAULT now(),
    -- Each of these is NULL while it has its default.
    max_value          bigint,
    day_starts         time,
    fiscal_start_day   bigint,
    allow_repeats      boolean,
    manage_role        text,
    -- The series and resets that alterations have ended.
    history            text[],
    -- Whether it is a prefix that nobody has defined. It is NULL in a row of an earlier release.
    on_first_use       boolean,
    -- The owners of attached tables, where they have no other right to manage it.
    further_managers   text[]
) USING heap;
COMMENT ON TABLE segid.generators IS 'the definition of each generator';

-- No foreign key: the worker bumps counters of generators that are not committed yet, and a
-- restore loads the tables in any order.
CREATE TABLE segid.segments (
    name        text COLLATE "C",
    scope       text COLLATE "C" DEFAULT '',
    period      date DEFAULT '-infinity',
    max_id      bigint NOT NULL,
    step        bigint NOT NULL DEFAULT 0,
    version     bigint NOT NULL DEFAULT 0,
    created_at  timestamptz NOT NULL DEFAULT now(),
    updated_at  timestamptz NOT NULL DEFAULT now(),
    -- The count after which its own numbers begin, if an alteration has fixed that.
    began_after bigint,
    -- The latest date of its rows, in columns that are attached with in_order.
    latest_day  date,
    PRIMARY KEY (name, scope, period)
) USING heap WITH (fillfactor = 80);
COMMENT ON TABLE segid.segments IS 'how far each counter is reserved';

CREATE TABLE segid.reservations (
    name             text COLLATE "C",
    scope            text COLLATE "C",
    period           date,
    -- It is random, and only tells the rows of one counter apart.
    id               bigint,
    max_id           bigint NOT NULL,
    -- The dates that the IDs were drawn on.
    first_day        date NOT NULL,
    last_day         date NOT NULL,
    -- These four say how the IDs looked, since their definition may have been rolled back too.
    format           text NOT NULL,
    fiscal_start     bigint NOT NULL,
    scramble_key     bigint,
    scramble_options bigint,
    -- False for a frozen row, and true for the ordinary one that the worker puts in its place.
    is_merged        boolean NOT NULL,
    created_at       timestamptz NOT NULL,
    PRIMARY KEY (name, scope, period, id)
) USING heap;
COMMENT ON TABLE segid.reservations IS 'how far counters got in transactions that were rolled back';

CREATE SEQUENCE segid.snowflake_horizon MINVALUE 0;
COMMENT ON SEQUENCE segid.snowflake_horizon IS
    'milliseconds since 1970 that no snowflake or UUID has passed';
CREATE SEQUENCE segid.stamp_horizon MINVALUE 0;
COMMENT ON SEQUENCE segid.stamp_horizon IS
    'milliseconds since 1970 that no stamp of a cycling ID has passed';

CREATE TABLE segid.horizons (
    name    text COLLATE "C" PRIMARY KEY,
    reached bigint NOT NULL
) USING heap;
COMMENT ON TABLE segid.horizons IS
    'a copy of the horizon sequences for logical replication, which carries only tables';

CREATE TABLE segid.members (
    node      bigint PRIMARY KEY,
    -- NULL once the node is free again.
    token     uuid,
    -- Milliseconds since 1970 that the node's former holders have not passed.
    horizon   bigint NOT NULL DEFAULT 0,
    joined_at timestamptz NOT NULL DEFAULT now()
) USING heap;
COMMENT ON TABLE segid.members IS 'on a hub, the node IDs that members have claimed';

CREATE TABLE segid.membership (
    node      bigint NOT NULL,
    token     uuid PRIMARY KEY,
    joined_at timestamptz NOT NULL DEFAULT now()
) USING heap;
CREATE UNIQUE INDEX membership_has_one_row ON segid.membership ((true));
COMMENT ON TABLE segid.membership IS 'on a member, its claim at the hub';

SELECT pg_extension_config_dump('segid.generators', '');
SELECT pg_extension_config_dump('segid.segments', '');
SELECT pg_extension_config_dump('segid.reservations', '');
SELECT pg_extension_config_dump('segid.members', '');
SELECT pg_extension_config_dump('segid.membership', '');
SELECT pg_extension_config_dump('segid.snowflake_horizon', '');
SELECT pg_extension_config_dump('segid.stamp_horizon', '');
