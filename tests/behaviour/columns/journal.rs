//! The view `segid.journal`.

use crate::checks::{Checks, session};

#[test]
fn the_journal_has_each_change_but_no_draw_and_outlives_its_generator() {
    let mut s = session();
    s.define("'n', '{YYYY}-{seq}', reset => 'year', scoped => true");
    let counter = "'a', '2024-06-01'";
    s.run(&format!("SELECT next_business_id('n', {counter}) FROM generate_series(1, 3)"));
    s.run("BEGIN; SELECT segid.alter_generator('n', step => 7); ROLLBACK");
    s.run(&format!(
        "SELECT segid.advance('n', 10, {counter}); SELECT segid.advance('n', 5, {counter});
         SELECT segid.alter_generator('n', step => 9); SELECT segid.drop_counter('n', {counter});
         SELECT segid.drop_generator('n')"
    ));
    s.gives(
        "role, action, name, scope, period, first, last FROM segid.journal ORDER BY at",
        "postgres|create|n||||\npostgres|advance|n|a|2024-01-01|4|10\n\
         postgres|advance|n|a|2024-01-01||\npostgres|alter|n||||\n\
         postgres|drop_counter|n|a|2024-01-01||\npostgres|drop|n||||",
    );
    s.gives("note::jsonb->>'step' FROM segid.journal WHERE action = 'alter'", "9");
}

#[test]
fn a_prefix_is_journalled_and_a_scrambling_key_is_not() {
    let mut s = session();
    s.run("SELECT next_business_id('BL')");
    s.define("'n', '{seq:6}', scramble => true");
    s.gives(
        "action, name, note::jsonb->>'scramble' FROM segid.journal ORDER BY at",
        "create|BL|false\ncreate|n|true",
    );
    s.gives(
        "count(*) FROM segid.journal, segid.generators WHERE strpos(note, scramble_key::text) > 0",
        "0",
    );
}

#[test]
fn whoever_may_read_the_status_may_read_the_journal() {
    let db = segid_tests::Database::new();
    let (role, mut s) = (format!("watcher_{}", db.name()), db.connect());
    s.run(&format!("CREATE ROLE {role} LOGIN"));
    let mut watcher = db.connect_as(&role);
    watcher.refuses("* FROM segid.journal", "42501", "segid.journal");
    s.run(&format!("GRANT pg_monitor TO {role}; SELECT segid.create_generator('n')"));
    watcher.gives("action FROM segid.journal", "create");
}
