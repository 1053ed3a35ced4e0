//! Rows that are due and have no number.

use super::{GAPLESS, Numbers, UNSEEN, gapless};
use crate::checks::{Checks, session};

#[test]
fn attach_refuses_them_or_numbers_them_by_date_and_then_by_key() {
    for at_commit in [false, true] {
        let mut s = session();
        s.define(&format!("'n', {GAPLESS}"));
        s.run(
            "CREATE TABLE t (key int PRIMARY KEY, no text, day date, sent boolean) PARTITION BY HASH (key);
             CREATE TABLE even PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
             CREATE TABLE odd PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
             INSERT INTO t VALUES (6, NULL, '2025-03-01', true), (5, ' ', '2025-03-01', true),
                 (4, '', '2025-02-01', true), (3, NULL, NULL, true), (2, 'N-1', NULL, true),
                 (1, NULL, '2025-01-01', false)",
        );
        let attach =
            format!("segid.attach('n', 't', 'no', NULL, 'day', 'sent', at_commit => {at_commit}");
        s.refuses(&format!("{attach})"), "55000", ": 4");
        s.run(&format!("SELECT {attach}, number_existing => true)"));
        s.has("- N-1 N-5 N-2 N-3 N-4");
    }
}

#[test]
fn more_rows_than_one_update_takes_are_numbered_in_order() {
    let mut s = session();
    s.define("'n', '{seq}', gapless => true");
    s.run(
        "CREATE TABLE t (key int PRIMARY KEY, no int); INSERT INTO t SELECT generate_series(1501, 3000);
         INSERT INTO t SELECT generate_series(1500, 1, -1);
         SELECT segid.attach('n', 't', 'no', number_existing => true)",
    );
    s.gives("count(*) FROM t WHERE key = no", "3000");
}

#[test]
fn only_an_update_that_sets_the_column_or_makes_the_row_due_numbers_it() {
    for at_commit in [false, true] {
        let mut s = gapless(&format!(", when_col => 'status', at_commit => {at_commit}"));
        s.run(&format!("{UNSEEN}; INSERT INTO t (key, status) VALUES (1, 'sent'), (2, 'sent')"));
        s.run("UPDATE t SET note = 'x'; UPDATE t SET status = 'paid'");
        s.has("- -");
        s.finds("||unnumbered");
        s.run("UPDATE t SET no = no WHERE key = 2");
        s.run("UPDATE t SET status = NULL; UPDATE t SET status = 'sent'");
        s.has("N-2 N-1");
    }
}
