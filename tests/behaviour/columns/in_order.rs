//! The option `in_order`.

use segid_tests::Session;

use super::{Numbers, UNSEEN, by_tenant};

const IN_ORDER: &str = ", 'day', in_order => true, supplied => 'follow'";

fn insert(key: i32, tenant: &str, day: i32) -> String {
    format!("INSERT INTO t (key, tenant, day) VALUES ({key}, '{tenant}', '2026-03-{day}')")
}

fn with_one_of_the_20th() -> Session {
    let mut s = by_tenant(IN_ORDER).connect();
    s.run(&insert(1, "a", 20));
    s
}

#[test]
fn an_earlier_day_is_refused_and_uses_no_number() {
    let mut s = with_one_of_the_20th();
    s.fails(&insert(2, "a", 1), "23514");
    s.fails("INSERT INTO t (tenant, day, no) VALUES ('a', '2026-03-01', 'N-2')", "23514");
    s.fails(&format!("{}; {}", insert(2, "a", 25), insert(3, "a", 21)), "23514");
    s.run(&format!("{} ON CONFLICT DO NOTHING", insert(1, "a", 31)));
    s.run(&[insert(2, "a", 20), insert(3, "a", 21), insert(4, "b", 1)].join(";"));
    s.has("N-1 N-2 N-3 N-1");
    s.finds("");
}

#[test]
fn a_numbered_row_keeps_its_day() {
    let mut s = with_one_of_the_20th();
    for day in ["day + 1", "day - 1", "NULL"] {
        s.fails(&format!("UPDATE t SET day = {day}"), "23514");
    }
    s.run("UPDATE t SET day = day, note = 'paid'");
}

#[test]
fn unseen_rows_count_and_a_second_attach_forgets_deleted_ones() {
    let mut s = with_one_of_the_20th();
    s.run(&format!(
        "{UNSEEN}; INSERT INTO t (key, tenant, day, no) VALUES (2, 'a', '2062-03-21', 'N-2')"
    ));
    s.fails(&insert(3, "a", 22), "23514");
    s.run("SELECT segid.peek('n', 'a'); DELETE FROM t WHERE key = 2");
    s.fails(&insert(3, "a", 22), "23514");
    s.run(&format!("SELECT segid.attach('n', 't', 'no', '{{tenant}}'{IN_ORDER})"));
    s.fails(&insert(3, "a", 19), "23514");
    s.run(&insert(3, "a", 22));
    s.has("N-1 N-3");
}
