//! Attached columns on a member.

use crate::fleet::{self, granted, member};

#[test]
fn a_member_numbers_an_attached_column_and_keeps_supplied_values_without_following_them() {
    for at_commit in [false, true] {
        let hub = fleet::hub();
        let mut session = member(&hub, 1).connect();
        session.run("CREATE TABLE t (key serial, no bigint); INSERT INTO t (no) VALUES (500000)");
        let attach =
            format!("SELECT * FROM segid.attach('plain', 't', 'no', at_commit => {at_commit})");
        assert_eq!(session.text(&attach), "0|0", "a member adopts nothing");

        session.run("INSERT INTO t (no) VALUES (NULL), (700000), (NULL)");
        session.run("UPDATE t SET no = NULL");
        assert_eq!(session.column::<i64>("SELECT no FROM t ORDER BY key"), [500000, 1, 700000, 2]);
        assert_eq!(granted(&hub), 10_000);
        assert_eq!(session.text("TABLE segid.columns"), "plain|t|no|attached");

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
