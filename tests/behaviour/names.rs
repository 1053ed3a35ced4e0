//! Creating, naming and dropping generators.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, session};

#[test]
fn a_prefix_is_created_on_first_use_with_one_notice() {
    let mut s = session();
    for name in ["BL", "CSC", "X", "A1", "ABCDEFGHIJKLMN16"] {
        s.gives(&format!(r"next_business_id('{name}') ~ '^{name}\d{{14}}000001$'"), "t");
        s.gives(&format!("right(next_business_id('{name}'), 6)"), "000002");
        let notices = s.notices();
        assert!(matches!(&notices[..], [notice] if notice.message.contains(name)), "{notices:?}");
    }
    s.gives("DISTINCT format FROM segid.generators", "{name}{YYYYMMDDHH24MISS}{seq:6}");
}

#[test]
fn a_rollback_does_not_undo_creation_on_first_use() {
    let mut s = session();
    s.run("BEGIN; SELECT next_business_id('BL'); ROLLBACK");
    s.gives("name FROM segid.generators", "BL");
    s.gives("right(next_business_id('BL'), 6)", "000002");
}

#[test]
fn clients_that_race_to_first_use_share_one_generator() {
    let db = Database::new();
    let ids = db.concurrently(10, |_, s| s.draw::<String>("next_business_id('P' || i)", 10));
    assert_no_duplicates(ids.concat());
    db.connect().gives("count(*) FROM segid.generators", "10");
}

#[test]
fn any_other_unknown_name_is_an_error_and_creates_nothing() {
    let mut s = session();
    s.define("'invoice', '{seq}'");
    for name in ["invoce", "Invoice", "bl", "Bl", "1A", "B-L", "B L", "ÄB", "ABCDEFGHIJKLMNO17"] {
        s.refuses(&format!("next_business_id('{name}')"), "42704", name);
    }
    s.gives("name FROM segid.generators", "invoice");
}

#[test]
fn only_a_draw_creates_a_prefix() {
    let mut s = session();
    s.run("CREATE TABLE t (no text)");
    for call in [
        "alter_generator('BL', step => 5)",
        "drop_generator('BL')",
        "drop_counter('BL')",
        "advance('BL', 5)",
        "adopt('BL', 't', 'no')",
        "gaps('BL', 't', 'no')",
        "is_valid('BL', 'x')",
        "parse('BL', 'BL20261225153012000001')",
    ] {
        s.refuses(&format!("segid.{call}"), "42704", "BL");
    }
    s.gives("count(*) FROM segid.generators", "0");
}

#[test]
fn a_null_name_is_an_error() {
    let mut s = session();
    for call in [
        "next_business_id(NULL)",
        "next_business_id(NULL, 7)",
        "segid.next_id(NULL)",
        "segid.reserve(NULL, 5)",
        "segid.create_generator(NULL)",
        "segid.alter_generator(NULL)",
        "segid.drop_generator(NULL)",
        "segid.drop_counter(NULL)",
        "segid.advance(NULL, 5)",
    ] {
        s.refuses(call, "22004", "name");
    }
}

#[test]
fn names_keep_their_case_and_lose_stray_spaces() {
    let mut s = session();
    s.define("' inv ', '{name}-{seq}'");
    s.define("'Inv', '{name}-{seq}'");
    s.gives(
        r"next_business_id('inv'), next_business_id(E'\tinv \n'), next_business_id('Inv')",
        "inv-1|inv-2|Inv-1",
    );
    s.gives("left(next_business_id(' BL '), 3)", "BL2");
    s.refuses("segid.create_generator('  ')", "22023", "name");
}

#[test]
fn a_name_may_have_63_bytes() {
    let mut s = session();
    s.define("repeat('é', 31) || 'x', '{seq}'");
    s.gives("next_business_id(repeat('é', 31) || 'x')", "1");
    s.refuses("segid.create_generator(repeat('é', 32))", "22001", "ééé");
    s.refuses("next_business_id(repeat('é', 31) || 'xy')", "22001", "ééé");
}

#[test]
fn creation_returns_a_sample_and_consumes_nothing() {
    let mut s = session();
    assert_eq!(s.define("'n', 'INC-{seq:4}', start => 7"), "INC-0007");
    s.gives(r"segid.create_generator('po') ~ '^po\d{14}000001$'", "t");
    s.gives("count(*) FROM segid.segments", "0");
    s.gives("next_business_id('n')", "INC-0007");
}

#[test]
fn a_taken_name_is_an_error_unless_if_not_exists() {
    let mut s = session();
    s.define("'inc', 'A{seq}'");
    s.refuses("segid.create_generator('inc', 'B{seq}')", "42710", "inc");
    assert_eq!(s.define("'inc', 'B{seq}', if_not_exists => true"), "A1");
    s.gives("next_business_id('inc')", "A1");
}

#[test]
fn racing_creations_with_if_not_exists_all_succeed() {
    let ids = Database::new().concurrently(8, |_, s| {
        s.define("'n', '{seq}', if_not_exists => true");
        s.one::<i64>("SELECT segid.next_id('n')")
    });
    assert_no_duplicates(ids);
}

#[test]
fn a_dropped_generator_takes_its_counters_along_and_starts_afresh() {
    let db = Database::new();
    let (mut s, mut other) = (db.connect(), db.connect());
    s.define("'inc', 'A{seq}', cache => 5");
    other.gives("next_business_id('inc')", "A1");
    s.gives("segid.drop_generator('inc')", "t");
    s.gives("count(*) FROM segid.segments", "0");
    other.refuses("next_business_id('inc')", "42704", "inc");
    s.refuses("segid.drop_generator('inc')", "42704", "inc");
    s.gives("segid.drop_generator('inc', if_exists => true)", "f");
    s.define("'inc', 'B{seq}'");
    other.gives("next_business_id('inc')", "B1");
}
