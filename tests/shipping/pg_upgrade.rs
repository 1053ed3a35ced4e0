//! pg_upgrade from `PG_CONFIG` to `NEW_PG_CONFIG`.

use std::fs;
use std::process::Command;

use segid_tests::{Cluster, CommandExt, Installation, as_server_user};

const HORIZON_FILE: &str = "segid_horizon";

const SCHEMA: &str = "
    SELECT segid.create_generator('plain', '{seq}');
    SELECT segid.create_generator('invoice', 'INV-{seq:5}', gapless => true);
    SELECT segid.create_generator('branch', '{scope}/{seq:6}');
    SELECT segid.create_generator('coupon', 'C{seq:8}', scramble => true);
    CREATE TABLE orders (
        upgraded bool,
        id       bigint PRIMARY KEY DEFAULT snowflake_id(),
        uuid     uuid   UNIQUE DEFAULT segid.uuidv7(),
        no       text   UNIQUE DEFAULT next_business_id('BL'),
        plain    bigint UNIQUE DEFAULT segid.next_id('plain'),
        invoice  text   UNIQUE DEFAULT next_business_id('invoice'),
        branch   text   UNIQUE DEFAULT next_business_id('branch', 'north'),
        coupon   text   UNIQUE DEFAULT next_business_id('coupon'))";

#[test]
#[ignore = "needs a second PostgreSQL: make test-upgrade"]
fn pg_upgrade_carries_generators_counters_and_horizons_over() {
    // The old clock runs an hour ahead, so only the recorded horizons can keep IDs rising.
    let old = Cluster::builder().fake_clock().start();
    old.clock().set_offset(3600.0);
    let db = old.create_database();
    // Snowflakes are unique across databases, but this one's own horizon knows of none.
    let idle = old.create_database();
    let mut session = db.connect();
    session.run(SCHEMA);
    session.run("INSERT INTO orders SELECT false FROM generate_series(1, 1000)");
    let unscrambled = "SELECT coupon, (segid.parse('coupon', coupon)).counter
                       FROM orders WHERE NOT upgraded ORDER BY id LIMIT 20";
    let coupons = session.text(unscrambled);
    let highest: i64 = session.one("SELECT max(id) FROM orders");
    old.stop();

    let pg_config = std::env::var("NEW_PG_CONFIG").expect("NEW_PG_CONFIG is set");
    let new = Cluster::builder().installation(Installation::with_segid(&pg_config)).create();
    assert!(new.major() > old.major(), "NEW_PG_CONFIG must name a later major version");
    let mut pg_upgrade = new.installation().command("pg_upgrade");
    as_server_user(&mut pg_upgrade).current_dir(new.dir()).args(["--no-sync", "-U", "postgres"]);
    for (side, cluster) in [("old", &old), ("new", &new)] {
        pg_upgrade.arg(format!("--{side}-bindir")).arg(cluster.installation().bin_dir());
        pg_upgrade.arg(format!("--{side}-datadir")).arg(cluster.data_dir());
    }
    pg_upgrade.run();

    // The step that docs/operations.md asks for: pg_upgrade leaves this file behind.
    Command::new("cp").arg("-p").arg(old.data_dir().join(HORIZON_FILE)).arg(new.data_dir()).run();
    new.start();
    let without_file = Cluster::builder().backup_of(&new);
    let snowflake = |cluster: &Cluster, name: &str| -> i64 {
        cluster.database(name).connect().one("SELECT snowflake_id()")
    };
    assert!(snowflake(&new, idle.name()) > highest, "one database drew below another's snowflakes");

    // The other way that it offers: one draw in each database, before clients connect.
    fs::remove_file(without_file.data_dir().join(HORIZON_FILE)).unwrap();
    without_file.start();
    assert!(snowflake(&without_file, idle.name()) < highest, "the manual's step is now needless");
    snowflake(&without_file, db.name());
    assert!(snowflake(&without_file, idle.name()) > highest);

    let mut session = new.database(db.name()).connect();
    session.run("INSERT INTO orders SELECT true FROM generate_series(1, 1000)");
    for column in ["id", "no", "plain", "branch"] {
        let rises = format!(
            "SELECT min({column}) FILTER (WHERE upgraded) > max({column}) FILTER (WHERE NOT upgraded)
             FROM orders"
        );
        assert!(session.one::<bool>(&rises), "{column} went back");
    }
    assert_eq!(session.text("SELECT max(invoice) FROM orders"), "INV-02000");
    assert_eq!(session.text(unscrambled), coupons);

    // The declarations have come along, and still go with the extension.
    assert_eq!(session.text("SELECT segid_generators.invoice()->>'format'"), "INV-{seq:5}");
    session.run("DROP TABLE orders; DROP EXTENSION segid");
}
