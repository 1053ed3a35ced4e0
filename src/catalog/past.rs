//! What the journal says of a generator's counters: their ranges, their jumps and their absent numbers.
//!
//! An entry with a `series` is about a counter of that ended series. Any other is about the counter
//! that existed at its time, which the next `drop_counter` of that scope and period has ended.

use super::Catalog;
use super::segments::Address;
use crate::error::Result;
use crate::generator::Spec;
use crate::number::Value;
use crate::pg::datum::ToDatum;
use crate::pg::row::Row;
use crate::pg::spi::Snapshot;
use crate::time::Instant;

/// Joins an entry `e` to the `ending` of its counter, and to the last number that later rewinds `kept`.
const LATER: &str = "
    LEFT JOIN LATERAL (
        SELECT id, at, series FROM segid.journal_entries d
        WHERE (d.name, d.action, d.scope, d.period) = (e.name, 'drop_counter', e.scope, e.period)
          AND e.series IS NULL AND d.at > e.at ORDER BY d.at LIMIT 1) ending ON true
    CROSS JOIN LATERAL (
        SELECT min(r.firsts[1]) - 1 AS kept FROM segid.journal_entries r
        WHERE (r.name, r.action, r.scope, r.period) = (e.name, 'rewind', e.scope, e.period)
          AND e.series IS NULL AND r.at > e.at AND r.at < coalesce(ending.at, 'infinity')) rewinds";

/// Whether an entry `e` is of the generator `$1` and any scope `$3`, and no drop of its scope followed.
const IS_WANTED: &str = "e.name = $1 AND ($3 IS NULL OR e.scope = $3) AND NOT EXISTS (
    SELECT FROM segid.journal_entries s
    WHERE (s.name, s.action, s.scope) = (e.name, 'drop_scope', e.scope) AND s.at > e.at)";

fn stream(
    snapshot: &Snapshot,
    sql: &str,
    (spec, scope): (&Spec, Option<&str>),
    visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    Catalog::get()?
        .journal
        .enter(|| snapshot.stream(sql, &[&spec.name, &spec.nonce, &scope], visit))
}

/// Visits each range of numbers that an entry explains, without those that a rewind has freed.
/// For the deletion of an ID whose series had ended, 0.2.0 wrote no range but the `ended_id`.
pub fn each_explanation(
    snapshot: &Snapshot,
    spec: &Spec,
    scope: Option<&str>,
    visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let sql = format!(
        "SELECT scope, period, coalesce(e.series, ending.series) AS series, ending.id::text AS ending,
                first, least(last, kept) AS last, ended_id, action, format('%s UTC, %s: %s',
                    to_char(e.at AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS'), role, note) AS note
         FROM segid.journal_entries e {LATER}
         LEFT JOIN unnest(firsts, lasts) AS numbers (first, last) ON true,
         substring(note FROM '^(.*), of an ended series: ') ended_id
         WHERE {IS_WANTED} AND nonce = $2
           AND action IN ('advance', 'adopt', 'skipped', 'detach_partition', 'deleted', 'void')
           AND (first BETWEEN 0 AND least(last, kept) OR (first IS NULL AND ended_id IS NOT NULL))"
    );
    stream(snapshot, &sql, (spec, scope), visit)
}

/// Visits each counter that exists, and each that an alteration has ended. 0.2.0 recorded only the
/// last number of those, so they come with the definition that the journal has for their time.
/// It also gave a generator another nonce when that had no counter left.
pub fn each_counter(
    snapshot: &Snapshot,
    spec: &Spec,
    scope: Option<&str>,
    visit: impl FnMut(&Row) -> Result<()>,
) -> Result<()> {
    let latest = |condition: &str| {
        format!(
            "(SELECT g.note::jsonb FROM segid.journal_entries g
              WHERE (g.name, g.nonce) = ($1, $2) AND {condition} AND g.at < e.at
              ORDER BY g.at DESC LIMIT 1)"
        )
    };
    let generator = latest("g.action IN ('create', 'alter')");
    let settings = latest("g.action = 'alter_scope' AND g.scope = e.scope");
    let sql = format!(
        "SELECT scope, period, NULL::bigint AS series, nullif(began_after, {most}) + 1 AS first,
                max_id AS last, NULL AS ending_in_0_2, NULL AS format, NULL AS reset,
                NULL::boolean AS gapless
         FROM segid.segments WHERE name = $1 AND ($3 IS NULL OR scope = $3)
         UNION ALL
         SELECT scope, period, series, firsts[1], lasts[1], NULL, NULL, NULL, NULL
         FROM segid.journal_entries e
         WHERE {IS_WANTED} AND action = 'drop_counter' AND nonce = $2 AND series IS NOT NULL
         UNION ALL
         SELECT scope, period, NULL, (was->>'start')::bigint, split_part(note, ' at ', 2)::bigint,
                id::text, was->>'format', was->>'reset', (was->>'gapless')::boolean
         FROM segid.journal_entries e,
              LATERAL (SELECT {generator} || coalesce({settings}, '{{}}') AS was) definition
         WHERE {IS_WANTED} AND action = 'drop_counter' AND series IS NULL
           AND note LIKE 'ended by an alteration at %' AND NOT EXISTS (
               SELECT FROM segid.journal_entries d
               WHERE (d.name, d.action) = ($1, 'drop') AND d.at > e.at)",
        most = Value::MAX
    );
    stream(snapshot, &sql, (spec, scope), visit)
}

/// The first and the last number of a counter whose series has ended.
pub fn ended_counter(spec: &Spec, at: Address, series: usize) -> Result<Option<(Value, Value)>> {
    const SELECT: &str = "SELECT firsts[1] AS first, lasts[1] AS last FROM segid.journal_entries
          WHERE (name, action, scope, period, nonce, series) = ($1, 'drop_counter', $3, $4, $2, $5)
          ORDER BY at";
    let values: [&dyn ToDatum; _] =
        [&spec.name, &spec.nonce, &at.scope, &at.period, &(series as i64)];
    let read = |row: &Row| row.get(c"first").zip(row.get(c"last"));
    Ok(Catalog::get()?.journal.run(SELECT, &values, read)?.pop().flatten())
}

pub struct Jump {
    /// The counter's last number before it.
    pub stood: Value,
    pub is_advance: bool,
    /// Unless it is an advance, this ends with the table whose IDs the counter followed.
    pub note: String,
    /// If it is an adoption, the column that had them.
    pub column: Option<String>,
    /// The highest number below `last` that a later advance or adoption was to pass.
    pub passed: Option<Value>,
    /// A time that is later than every entry about the counter.
    pub after_all_entries: Instant,
}

/// The jump that ends at a counter's `last` number, as far as rewinds have left it.
pub fn jump_to(spec: &Spec, at: Address, last: Value) -> Result<Option<Jump>> {
    let sql = format!(
        "SELECT stood, action = 'advance' AS is_advance, note, col, (
             SELECT max(p.reached) FROM segid.journal_entries p
             WHERE (p.name, p.scope, p.period) = ($1, $3, $4) AND p.action IN ('advance', 'adopt')
               AND p.stood IS NULL AND p.reached < $5 AND p.at >= e.at) AS passed, (
             SELECT max(at) + interval '1 microsecond' FROM segid.journal_entries
             WHERE (name, scope, period) = ($1, $3, $4)) AS after_all_entries
         FROM segid.journal_entries e {LATER}
         WHERE (name, nonce, scope, period) = ($1, $2, $3, $4)
           AND action IN ('advance', 'adopt', 'skipped')
           AND ending.id IS NULL AND stood < $5 AND least(reached, kept) = $5
         ORDER BY stood"
    );
    let read = |row: &Row| Jump {
        stood: row.required(c"stood"),
        is_advance: row.required(c"is_advance"),
        note: row.required(c"note"),
        column: row.get(c"col"),
        passed: row.get(c"passed"),
        after_all_entries: row.required(c"after_all_entries"),
    };
    let values: [&dyn ToDatum; _] = [&spec.name, &spec.nonce, &at.scope, &at.period, &last];
    Ok(Catalog::get()?.journal.run(&sql, &values, read)?.pop())
}
