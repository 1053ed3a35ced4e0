//! Writers that replicate a table to one another.

use segid_tests::{Cluster, concurrently};

use crate::fleet;

#[test]
fn members_that_replicate_to_each_other_never_conflict() {
    let hub = fleet::hub();
    let writers = concurrently([1, 2], |node| {
        let writer = hub.start_member(Cluster::builder().setting("wal_level", "logical"), node);
        // The row filter keeps rows from coming back: `origin = none` needs PostgreSQL 16.
        writer.connect().run(&format!(
            "CREATE TABLE orders (
                 id     bigint PRIMARY KEY DEFAULT snowflake_id(),
                 number bigint UNIQUE DEFAULT segid.next_id('plain'),
                 code   text   UNIQUE DEFAULT next_business_id('BL'),
                 writer int    DEFAULT {node});
             CREATE PUBLICATION own FOR TABLE orders WHERE (writer = {node})
                 WITH (publish = 'insert')"
        ));
        writer
    });
    for (subscriber, publisher) in [(&writers[0], &writers[1]), (&writers[1], &writers[0])] {
        subscriber.connect().run(&format!(
            "CREATE SUBSCRIPTION peer CONNECTION '{}' PUBLICATION own WITH (copy_data = false)",
            publisher.conninfo()
        ));
    }

    concurrently(&writers, |writer| {
        let mut session = writer.connect();
        (0..12)
            .for_each(|_| session.run("INSERT INTO orders SELECT FROM generate_series(1, 1000)"));
    });
    for writer in &writers {
        writer.connect().wait_for("SELECT count(*) = 24000 FROM orders");
    }
}
