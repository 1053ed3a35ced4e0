//! A column that 0.1.0 numbered by a default is attached after the update.

use segid_tests::Cluster;

use super::{install_new_library, start_released, update_extension};

#[test]
fn a_column_that_the_release_numbered_by_a_default_can_be_attached_after_the_update() {
    let cluster = start_released(Cluster::builder());
    let database = cluster.create_database();
    let upsert = |keys: &str| {
        format!("INSERT INTO invoices VALUES {keys} ON CONFLICT DO NOTHING RETURNING no")
    };
    let mut session = database.connect();
    session.run(
        "SELECT segid.create_generator('invoice', 'INV-{seq}', gapless => true);
         CREATE TABLE invoices (key int PRIMARY KEY, no text DEFAULT next_business_id('invoice'))",
    );
    assert_eq!(session.text(&upsert("(1), (1), (2)")), "INV-1\nINV-3");

    install_new_library(&cluster);
    // This connection has read the old catalog, and goes on after the update.
    let mut bystander = database.connect();
    assert_eq!(bystander.text(&upsert("(3)")), "INV-4");
    let mut session = database.connect();
    update_extension(&mut session);
    assert_eq!(session.text("TABLE segid.columns"), "invoice|invoices|no|default");

    let attach = "SELECT * FROM segid.attach('invoice', 'invoices', 'no')";
    assert_eq!(session.error(attach).code, "55000");
    session.run("ALTER TABLE invoices ALTER no DROP DEFAULT");
    assert_eq!(session.text(attach), "3|0");
    assert_eq!(bystander.text(&upsert("(3), (4), (4), (5)")), "INV-5\nINV-6");
    bystander.run("DELETE FROM invoices WHERE key = 5");

    // Attaching does not explain away the gap that the default left.
    let audit = "SELECT first, last, finding FROM segid.audit('invoice')";
    assert_eq!(session.text(audit), "2|2|missing\n6|6|deleted");
    session.run("SELECT segid.void('invoice', 'INV-2', 'used up by an upsert')");
    assert_eq!(session.text(audit), "2|2|void\n6|6|deleted");
}
