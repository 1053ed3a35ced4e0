//! The audit of series that an alteration has ended.

use segid_tests::Session;

use super::{Numbers, UNSEEN, by_tenant, database, gapless};
use crate::checks::Checks;

const NOTES: &str = "finding, split_part(note, ': ', 1) FROM segid.audit('n')";

fn restart(s: &mut Session, format: &str) {
    s.run(&format!("SELECT segid.alter_generator('n', '{format}', restart => true)"));
}

#[test]
fn a_tenants_former_series_keeps_its_gaps_and_they_can_be_voided() {
    let mut s = by_tenant("").connect();
    s.run("INSERT INTO t (key, tenant) SELECT generate_series(1, 6), 'a'");
    s.run(&format!("DELETE FROM t WHERE key = 1; {UNSEEN}; DELETE FROM t WHERE key IN (3, 4, 6)"));
    s.run("SELECT segid.alter_scope('n', 'a', 'X/{seq:3}', restart => true)");
    s.run("INSERT INTO t (key, tenant) SELECT generate_series(11, 16), 'a'");
    s.gives(NOTES, "deleted|N-1\nmissing|N-3 to N-4\nmissing|N-6");
    s.gives("first, last FROM segid.gaps('n', 't', 'no', 'tenant')", "1|1\n3|4\n6|6");

    s.gives("segid.void('n', 'N-3', 'lost', 'a'), segid.void('n', 'N-3', 'again', 'a')", "t|f");
    s.refuses("segid.void('n', 'N-2', 'why', 'a')", "55000", "public.t");
    s.refuses("segid.void('n', 'N-7', 'why', 'a')", "55000", "not issued");
    s.run("DELETE FROM t WHERE key IN (5, 14); UPDATE t SET tenant = tenant");
    s.gives(NOTES, "deleted|N-1\nvoid|N-3\nmissing|N-4\ndeleted|N-5\nmissing|N-6\ndeleted|X/004");
    s.run("TRUNCATE t");
    s.gives("note FROM segid.audit('n') WHERE finding = 'missing'", "N-4\nN-6");
}

#[test]
fn an_ended_series_is_dated_by_its_own_periods_and_zone() {
    let generator =
        "'A{FY}-{seq}', 'fiscal_year', 'Asia/Tokyo', 5, fiscal_start_month => 4, gapless => true";
    let mut s = database(generator, "").connect();
    s.run(
        "ALTER TABLE t ADD at timestamptz; SELECT segid.attach('n', 't', 'no', date_col => 'at')",
    );
    s.run("INSERT INTO t (key, at) VALUES (1, '2024-03-31 14:00Z'), (2, '2024-03-31 16:00Z'), (3, '2025-02-01')");
    s.run(
        "SELECT segid.alter_generator('n', 'B{YYYY}-{seq}', 'year', 'UTC', 1, fiscal_start_month => 1,
                                      restart => true)",
    );
    s.has("A2023-5 A2024-5 A2024-6");
    s.finds("");
    s.run(&format!("{UNSEEN}; UPDATE t SET at = '2025-05-01' WHERE key = 3"));
    s.gives("period, finding, note FROM segid.audit('n')", "2024-04-01|wrong_period|A2024-6");
}

#[test]
fn each_reset_of_one_format_is_audited_by_its_own_periods() {
    let generator = "'{YYYYMMDD}-{seq}', reset => 'day', gapless => true";
    let mut s = database(generator, ", date_col => 'day'").connect();
    for (reset, day) in [("month", "03-01"), ("never", "03-03")] {
        s.run(&format!(
            "INSERT INTO t (day) SELECT date '2024-{day}' + i / 3 FROM generate_series(0, 4) i"
        ));
        s.run(&format!("SELECT segid.alter_generator('n', reset => '{reset}')"));
    }
    s.run("INSERT INTO t (day) VALUES ('2024-04-01'), ('2024-04-02')");
    s.finds("");
    s.run(&format!(
        "{UNSEEN}; DELETE FROM t WHERE no IN ('20240302-2', '20240303-5', '20240401-9')"
    ));
    s.run("DELETE FROM t WHERE no = '20240301-2'");
    s.gives(
        "period, first, finding FROM segid.audit('n')",
        "2024-03-01|2|deleted\n2024-03-02|2|missing\n2024-03-01|5|missing\n|9|missing",
    );
}

#[test]
fn a_change_before_the_first_draw_of_a_new_series_forgets_nothing_of_the_old_one() {
    let mut s = gapless("");
    s.run(
        "INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE key = 1; SELECT next_business_id('n')",
    );
    restart(&mut s, "A-{seq}");
    restart(&mut s, "B-{seq}");
    s.gives(NOTES, "deleted|N-1\nmissing|N-3");
}

#[test]
fn rows_of_a_scrambled_series_that_has_ended_are_counted_as_not_audited() {
    let mut s = database("'S{seq:4}', scramble => true, gapless => true", "").connect();
    s.run("INSERT INTO t VALUES (1), (2), (3)");
    s.run("SELECT segid.alter_generator('n', 'N-{seq}', scramble => false, restart => true)");
    s.run("DELETE FROM t WHERE key = 3");
    s.gives(
        "finding, split_part(note, ',', 1) FROM segid.audit('n')",
        "not_audited|a counter ended at 3\nnot_audited|2 rows in column \"no\" of public.t",
    );
    s.refuses("segid.void('n', no, 'why') FROM t", "55000", "cannot tell");
    s.gives("count(*) FROM segid.journal WHERE action = 'deleted' AND first IS NULL", "1");
}

/// Leaves in the catalog and the journal only what 0.2.0 recorded of an ended series.
const AS_IN_0_2: &str = "
    UPDATE segid.generators SET history = ARRAY(SELECT h FROM unnest(history) h WHERE h !~ '^series:');
    UPDATE segid.journal_entries SET series = NULL, firsts = '{}', lasts = '{}', note = CASE action
        WHEN 'deleted' THEN format('N-%s, of an ended series: %s', firsts[1], note) ELSE note END
    WHERE series IS NOT NULL";

#[test]
fn a_first_series_that_0_2_0_ended_is_audited_and_a_later_one_as_far_as_its_rows_show() {
    let mut s = gapless("");
    s.run("INSERT INTO t SELECT generate_series(1, 5); DELETE FROM t WHERE key = 1");
    restart(&mut s, "A-{seq}");
    s.run("INSERT INTO t SELECT generate_series(11, 15); DELETE FROM t WHERE key = 2");
    restart(&mut s, "B-{seq}");
    s.run(&format!("{AS_IN_0_2}; {UNSEEN}; DELETE FROM t WHERE key IN (5, 12, 13)"));
    s.run(&format!("{UNSEEN}; INSERT INTO t VALUES (16, 'A-5')"));
    s.gives("segid.void('n', 'A-2', 'lost')", "t");
    s.gives(
        NOTES,
        "not_audited|a counter ended at 5, and the journal lacks its definition\n\
         deleted|N-1\ndeleted|N-2\nmissing|N-5\nvoid|A-2\nnot_audited|A-3\nduplicate|A-5",
    );
}
