//! Settings of scopes and ended series, through dumps, a logical cutover and a promotion.

use segid_tests::{Cluster, CommandExt, Database, Session};

const SET_UP: &str = "SELECT segid.create_generator('n', 'N-{seq}', scoped => true)";

/// Leaves `a` in a second series, and takes back what `b` has reserved.
fn use_and_alter(session: &mut Session) {
    for statement in [
        "SELECT next_business_id('n', 'a'), next_business_id('n', 'b')",
        "SELECT segid.alter_scope('n', 'a', 'A-{seq}', restart => true)",
        "SELECT next_business_id('n', 'a')",
        "SELECT segid.alter_generator('n', gapless => true)",
    ] {
        session.run(statement);
    }
}

fn assert_carries_on(db: &Database) {
    let mut session = db.connect();
    assert_eq!(
        session.text("SELECT next_business_id('n', 'a'), next_business_id('n', 'b')"),
        "A-2|N-2"
    );
    assert_eq!(
        session.error("SELECT segid.alter_scope('n', 'a', inherit => '{format}')").code,
        "55000"
    );
}

#[test]
fn a_dump_carries_them_also_into_a_database_whose_migrations_made_others() {
    let db = Database::new();
    db.connect().run(SET_UP);
    use_and_alter(&mut db.connect());
    let whole = Database::empty();
    whole.psql(&db.command("pg_dump").run());
    assert_carries_on(&whole);

    let migrated = Database::new();
    migrated.connect().run(&format!(
        "{SET_UP}; SELECT segid.alter_scope('n', unnest('{{a,b}}'::text[]), 'M{{seq}}')"
    ));
    migrated.psql(&db.command("pg_dump").arg("--data-only").run());
    assert_carries_on(&migrated);
}

#[test]
fn a_logical_cutover_carries_them_and_the_values_that_were_taken_back() {
    let old = Cluster::builder().setting("wal_level", "logical").start().create_database();
    let new = Cluster::new().create_database();
    let (mut publisher, mut subscriber) = (old.connect(), new.connect());
    publisher.run(&format!(
        "{SET_UP}; CREATE TABLE done (); CREATE PUBLICATION everything FOR ALL TABLES"
    ));
    subscriber.run("CREATE TABLE done ()");
    subscriber.run(&format!(
        "CREATE SUBSCRIPTION moving CONNECTION '{}' PUBLICATION everything",
        old.conninfo()
    ));
    subscriber.wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
    use_and_alter(&mut publisher);
    publisher.run("INSERT INTO done DEFAULT VALUES");
    subscriber.wait_for("SELECT EXISTS (TABLE done)");
    subscriber.run("DROP SUBSCRIPTION moving");
    assert_carries_on(&new);
}

#[test]
fn on_a_standby_peek_and_status_show_what_a_draw_gives_after_promotion() {
    let db = Cluster::new().create_database();
    let mut session = db.connect();
    session.run(
        "SELECT segid.create_generator('plain', '{seq}');
         SELECT segid.create_generator('gapless', '{seq}', gapless => true);
         SELECT segid.create_generator('cycling', '{YYYYMMDDHH24MISS}{seq:3}', start => 100)",
    );
    let each = |expression: &str| {
        format!(
            "SELECT right({expression}, 3) FROM unnest('{{cycling,gapless,plain}}'::text[]) name"
        )
    };
    session.run(&each("next_business_id(name)"));
    let standby = db.cluster().standby();
    standby.catch_up_with(db.cluster());
    let mut session = standby.database(db.name()).connect();
    let peeked = session.text(&each("segid.peek(name)"));
    assert_eq!(session.text("SELECT next_value FROM segid.status"), peeked);
    standby.promote();
    assert_eq!(session.text(&each("next_business_id(name)")), peeked);
}
