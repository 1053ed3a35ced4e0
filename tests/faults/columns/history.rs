//! A record of every version of a row that was committed, and what must hold for it.
//!
//! An ordinary trigger keeps the record, so it owes nothing to segid's journal. Clients supply only
//! multiples of [`SUPPLIED_STEP`], which tells their numbers from the drawn ones.

use segid_tests::Session;

/// More than one mix draws, so that no draw reaches a multiple of it.
pub const SUPPLIED_STEP: u32 = 100_000;

/// Starts the record of the table `t`, whose column `id` tells one row from another.
pub fn keep(session: &mut Session) {
    session.run(&format!(
        "CREATE TABLE history (
             turn serial, id int, tenant int, is_due boolean, number bigint,
             is_supplied boolean GENERATED ALWAYS AS (number % {SUPPLIED_STEP} = 0) STORED);
         CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             INSERT INTO history (id, tenant, is_due, number)
             VALUES (NEW.id, NEW.tenant, NEW.is_due, substr(NEW.no, 3)::bigint);
             RETURN NULL;
         END $$;
         CREATE TRIGGER remember AFTER INSERT OR UPDATE ON t
             FOR EACH ROW EXECUTE FUNCTION remember();
         CREATE VIEW committed AS
             SELECT DISTINCT id, tenant, number, is_supplied FROM history WHERE number IS NOT NULL;
         CREATE VIEW present AS
             SELECT id, tenant, substr(no, 3)::bigint AS number FROM t WHERE no IS NOT NULL;
         CREATE VIEW findings AS
             SELECT scope::int AS tenant, first, last, finding FROM segid.audit('n')"
    ));
}

/// Each fault, with the query that finds it.
const FAULTS: &[(&str, &str)] = &[
    (
        "a number went to two rows",
        "SELECT tenant, number FROM committed GROUP BY 1, 2 HAVING count(*) > 1",
    ),
    (
        "a draw left a gap before it",
        "SELECT tenant, number - 1 FROM committed WHERE number > 1 AND NOT is_supplied
         EXCEPT SELECT tenant, number FROM committed",
    ),
    (
        "a counter is not at its highest number",
        "SELECT * FROM (SELECT tenant, max(number) FROM committed GROUP BY 1) highest
         FULL JOIN (SELECT scope::int AS tenant, max_id FROM segid.segments) counters USING (tenant)
         WHERE coalesce(max, 0) <> coalesce(max_id, 0)",
    ),
    (
        "a number changed, though no client supplied another",
        "SELECT * FROM (SELECT *, lag(number) OVER (PARTITION BY id ORDER BY turn) FROM history) _
         WHERE number IS DISTINCT FROM lag AND lag IS NOT NULL AND is_supplied IS NOT TRUE",
    ),
    ("a row that is due has no number", "SELECT * FROM t WHERE is_due AND no IS NULL"),
    (
        "a row that was never due drew a number",
        "SELECT id FROM committed WHERE NOT is_supplied EXCEPT SELECT id FROM history WHERE is_due",
    ),
    (
        "the audit cannot explain a number",
        "SELECT * FROM findings WHERE finding NOT IN ('deleted', 'skipped')",
    ),
    (
        "the audit does not show the numbers that were deleted",
        "SELECT * FROM (SELECT tenant, number, true AS is_gone FROM (
             SELECT tenant, number FROM committed EXCEPT SELECT tenant, number FROM present) _) gone
         FULL JOIN (SELECT tenant, generate_series(first, last) AS number, true AS is_shown
                    FROM findings WHERE finding = 'deleted') shown USING (tenant, number)
         WHERE is_gone IS NULL OR is_shown IS NULL",
    ),
    (
        "the journal has a number as deleted that a row still has",
        "SELECT * FROM segid.journal JOIN present ON scope::int = tenant AND first = number
         WHERE action = 'deleted'",
    ),
    (
        "the audit does not count the numbers that were skipped",
        "SELECT * FROM (SELECT tenant, max(number) - count(*) AS unused FROM committed GROUP BY 1) _
         FULL JOIN (SELECT tenant, sum(last - first + 1) AS skipped
                    FROM findings WHERE finding = 'skipped' GROUP BY 1) shown USING (tenant)
         WHERE coalesce(unused, 0) <> coalesce(skipped, 0)",
    ),
];

/// Every fault that the record shows, with its first rows.
pub fn faults(session: &mut Session) -> Vec<String> {
    let find = |(fault, query): &(&str, &str)| {
        let rows = session.text(&format!("SELECT rows::text FROM ({query}) rows LIMIT 5"));
        (!rows.is_empty()).then(|| format!("{fault}: {rows}"))
    };
    FAULTS.iter().filter_map(find).collect()
}
