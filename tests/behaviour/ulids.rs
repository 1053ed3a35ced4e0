//! ULIDs and TypeIDs, judged by the values in their specifications.

use segid_tests::{Database, assert_no_duplicates};

use crate::checks::{Checks, assert_rising, race, session};

const NIL: &str = "00000000000000000000000000";

#[test]
fn the_valid_typeids_of_the_specification_convert_both_ways() {
    let mut s = session();
    for (prefix, suffix, bits) in [
        ("", NIL, 0),
        ("", "00000000000000000000000001", 1),
        ("", "0000000000000000000000000a", 10),
        ("", "0000000000000000000000000g", 16),
        ("", "00000000000000000000000010", 32),
        ("", "7zzzzzzzzzzzzzzzzzzzzzzzzz", u128::MAX),
        ("prefix", "0123456789abcdefghjkmnpqrs", 0x0110c853_1d09_52d8_d73e_1194e95b5f19),
        ("prefix", "01h455vb4pex5vsknk084sn02q", 0x01890a5d_ac96_774b_bcce_b302099a8057),
        ("pre_fix", NIL, 0),
    ] {
        let id = if prefix.is_empty() { suffix.into() } else { format!("{prefix}_{suffix}") };
        s.gives(&format!("segid.to_typeid('{prefix}', '{bits:032x}')"), &id);
        s.gives(&format!("segid.to_ulid('{bits:032x}')"), &suffix.to_uppercase());
        s.gives(&format!("segid.to_uuid('{id}') = '{bits:032x}'"), "t");
    }
}

#[test]
fn the_invalid_typeids_of_the_specification_are_refused() {
    let mut s = session();
    let long = "a".repeat(64);
    for prefix in ["PREFIX", "12345", "pre.fix", "préfix", "  prefix", &long, "_prefix", "prefix_"]
    {
        s.refuses(&format!("segid.to_uuid('{prefix}_{NIL}')"), "22P02", "");
        s.refuses(&format!("segid.typeid('{prefix}')"), "22023", "prefix");
        s.refuses(&format!("segid.to_typeid('{prefix}', gen_random_uuid())"), "22023", "prefix");
    }
    for id in [
        "_00000000000000000000000000",
        "_",
        "prefix_1234567890123456789012345",
        "prefix_123456789012345678901234567",
        "prefix_1234567890123456789012345 ",
        "prefix_0123456789ABCDEFGHJKMNPQRS",
        "prefix_123456789-123456789-123456",
        "prefix_ooooooiiiiiiuuuuuuulllllll",
        "prefix_i23456789ol23456789oi23456",
        "prefix_123456789-0123456789-0123456",
        "prefix_8zzzzzzzzzzzzzzzzzzzzzzzzz",
    ] {
        s.refuses(&format!("segid.to_uuid('{id}')"), "22P02", id);
    }
}

#[test]
fn ulids_are_read_in_either_case_up_to_the_largest_of_the_specification() {
    let mut s = session();
    s.gives("segid.to_uuid('7ZZZZZZZZZZZZZZZZZZZZZZZZZ')", "ffffffff-ffff-ffff-ffff-ffffffffffff");
    s.gives(
        "segid.to_ulid(segid.to_uuid('01arz3ndektsv4rrffq69g5fav'))",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV",
    );
    for id in
        ["80000000000000000000000000", "01ARZ3NDEKTSV4RRFFQ69G5FA", "01ARZ3NDEKTSV4RRFFQ69G5FAU"]
    {
        s.refuses(&format!("segid.to_uuid('{id}')"), "22P02", id);
    }
}

#[test]
fn ulids_typeids_and_uuids_are_one_rising_series() {
    let db = Database::new();
    let three = "unnest(ARRAY[segid.to_uuid(segid.ulid()), segid.to_uuid(segid.typeid('user')),
                              segid.uuidv7()])::text";
    assert_rising(&db.connect().draw::<String>(three, 3000));
    assert_rising(&db.connect().draw::<String>("segid.ulid()", 3000));
    assert_no_duplicates(race::<String>(&db, "segid.typeid('user')", 8, 500));
    db.connect()
        .gives("segid.uuid_time(segid.to_uuid(segid.ulid())) >= now() - interval '1 ms'", "t");
}

#[test]
fn a_prefix_can_differ_from_row_to_row() {
    let mut s = session();
    let prefixes: Vec<String> = s.draw("left(segid.typeid(repeat('a', i % 3)), -26)", 4);
    assert_eq!(prefixes, ["a_", "aa_", "", "a_"]);
    s.refuses("segid.typeid(NULL)", "22004", "prefix");
}

#[test]
fn the_converters_can_stand_in_generated_columns() {
    let mut s = session();
    s.run(
        "CREATE TABLE t (id uuid DEFAULT segid.uuidv7(),
             shown text GENERATED ALWAYS AS (segid.to_typeid('user', id)) STORED,
             back uuid GENERATED ALWAYS AS (segid.to_uuid(segid.to_ulid(id))) STORED,
             at timestamptz GENERATED ALWAYS AS (segid.uuid_time(id)) STORED);
         INSERT INTO t SELECT FROM generate_series(1, 1000)",
    );
    s.gives("count(at) FROM t WHERE back = id AND segid.to_uuid(shown) = id", "1000");
}
