//! `segid.peek`.

use segid_tests::Database;

use crate::checks::{Checks, session};

#[test]
fn it_shows_what_the_next_draw_gives_for_every_kind_of_generator() {
    let mut s = session();
    let kinds = [
        "'{seq}'",
        "'{seq}', cache => 7",
        "'G{seq:3}{luhn}', gapless => true",
        "'S{seq:4}', scramble => true",
        "'{YYYY}-{seq}', reset => 'year', start => 50",
        "'{seq:1}', overflow => 'cycle', allow_repeats => true",
    ];
    for (name, kind) in kinds.iter().enumerate() {
        s.define(&format!("'g{name}', {kind}, step => 1000"));
        for transaction in ["SELECT", "BEGIN"] {
            s.run(transaction);
            for _ in 0..12 {
                let shown = s.text(&format!("SELECT segid.peek('g{name}')"));
                s.gives(
                    &format!("segid.peek('g{name}'), next_business_id('g{name}')"),
                    &format!("{shown}|{shown}"),
                );
            }
        }
        s.run("COMMIT");
    }
}

#[test]
fn it_creates_nothing_waits_for_nobody_and_works_in_a_read_only_transaction() {
    let db = Database::new();
    let (mut s, mut holder) = (db.connect_with("-c statement_timeout=20s"), db.connect());
    s.define("'n', 'N{seq}', gapless => true, scoped => true");
    holder.run("BEGIN; SELECT next_business_id('n', 1), segid.alter_scope('n', 2, start => 9)");
    s.run("BEGIN READ ONLY");
    s.gives("segid.peek('n', 1), segid.peek('n', 2), right(segid.peek('BL'), 6)", "N1|N1|000001");
    s.gives("(SELECT count(*) FROM segid.generators), count(*) FROM segid.segments", "1|0");
    holder.run("COMMIT");
    s.gives("segid.peek('n', 1), segid.peek('n', 2)", "N2|N9");
}

#[test]
fn it_needs_the_right_to_draw_and_fails_as_a_draw_would() {
    let db = Database::new();
    let (mut s, role) = (db.connect(), format!("{}_guest", db.name()));
    s.run(&format!("CREATE ROLE {role} LOGIN"));
    s.define("'n', '{seq}', usage_role => 'postgres', max_value => 1");
    db.connect_as(&role).refuses("segid.peek('n')", "42501", "n");
    s.gives("segid.next_id('n')", "1");
    s.refuses("segid.peek('n')", "2200H", "n");
    s.refuses("segid.peek('nope')", "42704", "nope");
}
