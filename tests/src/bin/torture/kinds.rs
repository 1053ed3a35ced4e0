//! The generators under torture, and the ways to draw from them.

use std::fmt;

use chrono::NaiveDateTime;

/// Creates the generators of a catalog. `node` is the field that a shared cycling format needs.
pub fn definitions(node: &str) -> String {
    let stamp = format!("{{yyyyMMddHHmmss}}{node}");
    format!(
        "SELECT segid.create_generator('narrow', '{stamp}{{seq:3}}', start => 100);
         SELECT segid.create_generator('shuffled', 'R{stamp}{{seq:5}}', scramble => true);
         SELECT segid.create_generator('sliced', 'L{stamp}{{seq:5}}', cache => 50);
         SELECT segid.create_generator('plain', '{{seq}}');
         SELECT segid.create_generator('stepwise', '{{seq}}', step => 1);
         SELECT segid.create_generator('cached', '{{seq}}', cache => 100);
         SELECT segid.create_generator('padded', 'P-{{seq:9}}');
         SELECT segid.create_generator('daily', 'D{{YYYYMMDD}}-{{seq:9}}', reset => 'day');
         SELECT segid.create_generator('tenant', 'T{{scope}}-{{seq}}');
         SELECT segid.create_generator('scrambled', 'S{{seq:12}}', scramble => true);
         SELECT segid.create_generator(name, 'G{{scope}}-{{seq}}', gapless => true)
         FROM unnest(ARRAY['gapless', 'attached', 'at_commit']) name;"
    )
}

/// Creates a table for each gapless kind, under its name. Nothing keeps `id` unique, so that a
/// repeat is stored and found.
pub const GAPLESS_TABLES: &str = "
    CREATE TABLE gapless (id text);
    CREATE TABLE attached (id text, scope int, key int UNIQUE);
    CREATE TABLE at_commit (id text, scope int, key int UNIQUE, turn bigserial,
                            writer xid8 DEFAULT pg_current_xact_id());
    CREATE INDEX ON at_commit (writer);
    SELECT segid.attach('attached', 'attached', 'id', '{scope}');
    SELECT segid.attach('at_commit', 'at_commit', 'id', '{scope}', at_commit => true)";

/// What gives an ID to a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Numbering {
    /// A function that the client calls.
    Call,
    /// An attached column, as the row is stored.
    Attached,
    /// An attached column, as the transaction commits.
    AtCommit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// A counter that never returns to a value.
    Counter,
    /// A counter that moves in the caller's transaction.
    Gapless,
    /// A counter beside a stamp.
    Cycle,
    /// The clock and the node, with no catalog.
    Clock,
}

/// Where an ID shows its time.
#[derive(Clone, Copy)]
enum Time {
    Nowhere,
    /// In its first digits, as `yyyyMMddHHmmss` in UTC.
    Stamp,
    /// In the bits from `shift` up. The tick and the epoch are in milliseconds.
    Bits {
        shift: u32,
        tick: i64,
        epoch: i64,
    },
}

pub struct Kind {
    pub name: &'static str,
    /// Kinds with the same generator must not repeat one another.
    pub generator: &'static str,
    pub source: Source,
    pub numbering: Numbering,
    pub is_ordered: bool,
    /// The most IDs in one statement. It is small where the format caps the rate.
    pub most: u32,
    /// An expression in the row number `g` and in `$pick`, a random number below 1,000. It gives
    /// the ID, or the scope for an attached column.
    call: &'static str,
    time: Time,
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Kind {
    const fn new(name: &'static str, source: Source, most: u32, call: &'static str) -> Self {
        let time = if matches!(source, Source::Cycle) { Time::Stamp } else { Time::Nowhere };
        let numbering = Numbering::Call;
        Self { name, generator: name, source, numbering, is_ordered: true, most, call, time }
    }

    const fn numbered(self, numbering: Numbering) -> Self {
        Self { numbering, ..self }
    }

    const fn unordered(self) -> Self {
        Self { is_ordered: false, ..self }
    }

    const fn of(self, generator: &'static str) -> Self {
        Self { generator, ..self }
    }

    const fn ticks(self, shift: u32, tick: i64, epoch: i64) -> Self {
        Self { time: Time::Bits { shift, tick, epoch }, ..self }
    }

    /// The time that an ID shows, in milliseconds since 1970.
    pub fn instant(&self, id: u128) -> Option<i64> {
        match self.time {
            Time::Nowhere => None,
            Time::Stamp => {
                let stamp =
                    NaiveDateTime::parse_from_str(id.to_string().get(..14)?, "%Y%m%d%H%M%S");
                Some(stamp.ok()?.and_utc().timestamp_millis())
            }
            Time::Bits { shift, tick, epoch } => Some((id >> shift) as i64 * tick + epoch),
        }
    }

    /// A statement that returns a row for each ID that it can show.
    pub fn statement(&self, count: u32, pick: u32) -> String {
        let (name, call) = (self.name, self.call.replace("$pick", &pick.to_string()));
        let rows = format!("FROM generate_series(1, {count}) g");
        if self.numbering == Numbering::Call {
            return match self.source {
                Source::Gapless => format!("INSERT INTO {name} SELECT {call} {rows} RETURNING id"),
                _ => format!("SELECT {call} {rows}"),
            };
        }
        // Every other row has a key, and so soon meets a conflict. Only rows without one are sure
        // to be new. Each range of keys belongs to one scope. Its keys rise, and either all its
        // writers lock the rows that they meet or none does, so PostgreSQL's upserts cannot deadlock.
        let range = pick % (10 * GAPLESS_SCOPES);
        let key = format!("CASE g % 2 WHEN 0 THEN {range} * 100 + g END");
        let action = if range < 10 { "NOTHING" } else { "UPDATE SET id = EXCLUDED.id" };
        format!(
            "WITH stored AS (INSERT INTO {name} (scope, key) SELECT {call}, {key} {rows}
                             ON CONFLICT (key) DO {action} RETURNING id, key)
             SELECT id FROM stored WHERE key IS NULL AND id IS NOT NULL"
        )
    }

    /// A query of the IDs that the transaction `writer` got as it committed.
    pub fn given_at_commit(&self, writer: &str) -> String {
        format!("SELECT id FROM {} WHERE writer = '{writer}' ORDER BY turn", self.name)
    }
}

/// The gapless kinds draw for the scopes below this.
pub const GAPLESS_SCOPES: u32 = 3;

pub const KINDS: &[Kind] = {
    use Source::{Clock, Counter, Cycle, Gapless};
    const RESERVE: &str =
        "unnest(ARRAY(SELECT generate_series(first, last) FROM segid.reserve('plain', g + $pick)))";
    const BACKDATE: &str = "next_business_id('daily', on_date => date '2020-01-01' + $pick % 5)";
    &[
        Kind::new("prefix", Cycle, 40_000, "next_business_id('BL')"),
        Kind::new("narrow", Cycle, 400, "segid.next_id('narrow')"),
        Kind::new("shuffled", Cycle, 5_000, "next_business_id('shuffled')").unordered(),
        Kind::new("sliced", Cycle, 10_000, "next_business_id('sliced')").unordered(),
        Kind::new("plain", Counter, 40_000, "segid.next_id('plain')"),
        Kind::new("reserve", Counter, 3, RESERVE).of("plain").unordered(),
        Kind::new("stepwise", Counter, 10_000, "segid.next_id('stepwise')"),
        Kind::new("cached", Counter, 40_000, "segid.next_id('cached')").unordered(),
        Kind::new("padded", Counter, 20_000, "next_business_id('padded')"),
        Kind::new("daily", Counter, 20_000, "next_business_id('daily')"),
        Kind::new("backdated", Counter, 2_000, BACKDATE).of("daily"),
        Kind::new("tenant", Counter, 100, "next_business_id('tenant', ($pick + g / 5) % 1000)"),
        Kind::new("scrambled", Counter, 10_000, "next_business_id('scrambled')").unordered(),
        Kind::new("gapless", Gapless, 50, "next_business_id('gapless', $pick % 3)"),
        Kind::new("attached", Gapless, 50, "$pick % 3").numbered(Numbering::Attached),
        Kind::new("at_commit", Gapless, 50, "$pick % 3").numbered(Numbering::AtCommit),
        Kind::new("twitter", Clock, 40_000, "snowflake_id()").ticks(22, 1, 1_288_834_974_657),
        Kind::new("discord", Clock, 20_000, "snowflake_id('twitter@2015-01-01')").ticks(
            22,
            1,
            1_420_070_400_000,
        ),
        Kind::new("js", Clock, 20_000, "snowflake_id('js')").ticks(12, 1, 1_767_225_600_000),
        Kind::new("sonyflake", Clock, 5_000, "snowflake_id('sonyflake')").ticks(
            24,
            10,
            1_409_529_600_000,
        ),
        Kind::new("uuidv7", Clock, 10_000, "segid.uuidv7()").ticks(80, 1, 0),
    ]
};

/// Splits an ID into the text that names its counter and the digits at its end.
pub fn split(id: &str) -> Option<(&str, u128)> {
    let head = id.trim_end_matches(|c: char| c.is_ascii_digit());
    Some((head, id[head.len()..].parse().ok()?))
}

pub fn named(name: &str) -> &'static Kind {
    KINDS.iter().find(|kind| kind.name == name).expect("a kind of that name")
}
