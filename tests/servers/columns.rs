//! Attached columns on a member.

use crate::fleet::{self, granted, member};

#[test]
fn a_member_moves_past_the_values_of_an_attached_column_through_its_hub() {
    for at_commit in [false, true] {
        let hub = fleet::hub();
        let mut session = member(&hub, 1).connect();
        session.run("CREATE TABLE t (key serial, no bigint); INSERT INTO t (no) VALUES (500000)");
        let attach =
            format!("SELECT * FROM segid.attach('plain', 't', 'no', at_commit => {at_commit})");
        assert_eq!(session.text(&attach), "0|0", "a member adopts nothing");

        session.run("INSERT INTO t (no) VALUES (NULL), (700000), (NULL)");
        session.run("UPDATE t SET no = NULL");
        let numbers = session.column::<i64>("SELECT no FROM t ORDER BY key");
        assert!(
            numbers[1] > 500_000 && numbers[2] == 700_000 && numbers[3] > 700_000,
            "{numbers:?}"
        );
        assert!(granted(&hub) >= numbers[3]);

        session.run("SELECT segid.attach('plain', 't', 'no', supplied => 'refuse')");
        assert_eq!(session.error("INSERT INTO t (no) VALUES (9)").code, "428C9");
    }
}

#[test]
fn a_member_cannot_attach_a_gapless_generator() {
    let hub = fleet::hub();
    let create = "SELECT segid.create_generator('invoice', 'INV-{seq}', gapless => true)";
    hub.database().connect().run(create);
    let mut session = member(&hub, 1).connect();
    session.run("CREATE TABLE t (no text)");
    let error = session.error("SELECT segid.attach('invoice', 't', 'no')");
    assert!(error.code == "55000" && error.hint.contains("hub"), "{error}");
    assert_eq!(session.text("TABLE segid.columns"), "");
}

#[test]
fn a_hub_that_adopts_a_cycling_id_keeps_its_members_from_it_too() {
    let hub = fleet::hub();
    let (mut on_member, mut on_hub) = (member(&hub, 2).connect(), hub.database().connect());
    let store = |ahead| {
        format!(
            "INSERT INTO t VALUES (to_char(clock_timestamp() AT TIME ZONE 'UTC' + '{ahead}', '\"SH\"YYYYMMDDHH24MISS') || '020001')"
        )
    };
    on_hub.run("SELECT segid.create_generator('SH', time_zone => 'UTC'); CREATE TABLE t (no text)");
    on_hub.run(&format!("{}; SELECT segid.adopt('SH', 't', 'no')", store("3 s")));
    let (stored, next) = (on_hub.text("TABLE t"), on_member.text("SELECT next_business_id('SH')"));
    assert!(next[..16] > stored[..16], "{next} after {stored}");

    on_hub.run(&store("1 h"));
    assert!(on_hub.error("SELECT segid.adopt('SH', 't', 'no')").hint.contains("time_zone"));
}
