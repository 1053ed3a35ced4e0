//! Counters in mixed places, such as `{seq:@@###}`.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, race, session};

#[test]
fn a_scrambled_picture_shows_each_of_its_values_once_and_then_ends() {
    let db = Database::new();
    let mut s = db.connect();
    s.define("'n', '{seq:?-@#}', scramble => true, start => 0");
    let ids: Vec<String> = race(&db, "next_business_id('n')", 8, 32 * 26 * 10 / 8);
    assert_no_duplicates(&ids);
    s.refuses("next_business_id('n')", "2200H", "8319");
    let counters =
        "SELECT count(DISTINCT counter) FROM unnest($1::text[]) id, segid.parse('n', id)";
    assert_eq!(s.client.query_one(counters, &[&ids]).unwrap().get::<_, i64>(0), 8320);
}

#[test]
fn a_picture_never_widens_and_must_be_well_formed() {
    let mut s = session();
    s.refuses("segid.create_generator('n', '{seq:@#}', overflow => 'widen')", "22023", "widen");
    s.refuses("segid.create_generator('n', '{seq:@#}', start => 260)", "22023", "260");
    for format in ["{seq:@x#}", "{seq:--}", "{seq:*************}"] {
        s.refuses(&format!("segid.create_generator('n', '{format}')"), "22023", format);
    }
}

#[test]
fn a_picture_is_read_as_typed_by_adopt_gaps_and_status() {
    let mut s = session();
    s.define("'n', 'K-{seq:??}{check:mod37_36}', start => 0");
    let ids: Vec<String> = s.draw("next_business_id('n')", 2);
    let typed = format!("k-ol{}", &ids[1][4..]);
    s.gives(&format!("counter FROM segid.parse('n', '{typed}')"), "1");

    s.define("'m', '{seq:??}', gapless => true");
    s.run("CREATE TABLE t (no text); INSERT INTO t VALUES ('oI'), ('fz'), ('0U')");
    s.gives("adopted, skipped FROM segid.adopt('m', 't', 'no')", "2|1");
    s.gives("first, last FROM segid.gaps('m', 't', 'no')", "2|510");
    s.gives("next_value, round(pct_used) FROM segid.status WHERE name = 'm'", "512|50");
    s.gives("next_business_id('m')", "G0");
}

#[test]
fn a_picture_cannot_change_to_one_that_shows_its_ids_for_other_values() {
    let mut s = session();
    s.define("'n', 'A{seq:**}', start => 36");
    s.gives("next_business_id('n')", "A10");
    for format in ["A{seq:??}", "A{seq:2}", "A{seq:#*}"] {
        s.refuses(&format!("segid.alter_generator('n', '{format}')"), "55000", "format");
    }
    s.run("SELECT segid.alter_generator('n', 'B{seq:@@###}')");
    s.gives("counter FROM segid.parse('n', 'A10')", "36");
}

#[test]
fn voucher_codes_of_consonants_spell_no_word() {
    let mut s = session();
    s.define("'n', '{seq:!!!}', scramble => true, start => 0");
    s.run("CREATE TABLE t AS SELECT next_business_id('n') AS code FROM generate_series(1, 8000)");
    s.gives("count(DISTINCT code) FROM t WHERE code ~ '^[BCDFGHJKLMNPQRSTVWXZ]{3}$'", "8000");
    s.refuses("next_business_id('n')", "2200H", "7999");
    s.gives(
        "segid.is_valid('n', 'bcd'), segid.is_valid('n', 'BAD'), segid.is_valid('n', 'SKY')",
        "t|f|f",
    );
}
