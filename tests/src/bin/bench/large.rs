//! Gapless loads of millions of rows.

use segid_tests::Session;

use crate::Bench;
use crate::report;
use crate::rounds::seconds;

const ROWS: u64 = 200_000;

/// Shows that ten times the rows take about ten times as long.
pub fn run(bench: &Bench) {
    let mut session = bench.db.connect();
    session.run("SELECT segid.create_generator('large', '{seq}', gapless => true, scoped => true)");
    report::heading("Large gapless loads");
    growth(&mut session);
}

fn growth(session: &mut Session) {
    let insert =
        |scopes| format!("INSERT INTO loaded SELECT i % {scopes} FROM generate_series(1, $n) i");
    let loads = [
        ("One counter", insert(1)),
        ("Ten scopes", insert(10)),
        ("SERIALIZABLE", format!("BEGIN ISOLATION LEVEL SERIALIZABLE; {}; COMMIT", insert(1))),
        (
            "A savepoint for each row",
            "DO $$ BEGIN FOR i IN 1..$n LOOP
                 BEGIN INSERT INTO loaded VALUES (0); EXCEPTION WHEN unique_violation THEN NULL; END;
             END LOOP; END $$"
                .into(),
        ),
    ];
    let by_default = "ALTER TABLE loaded ALTER id SET DEFAULT segid.next_id('large', 0)";
    let attached = "SELECT segid.attach('large', 'loaded', 'id', '{tenant}')";
    let at_commit = "SELECT segid.attach('large', 'loaded', 'id', '{tenant}', at_commit => true)";
    let mut cases = vec![("DEFAULT", by_default, &loads[0]), ("DEFAULT", by_default, &loads[2])];
    cases.extend(loads.iter().map(|load| ("attached", attached, load)));
    cases.push(("`at_commit`", at_commit, &loads[0]));
    let rows = cases.into_iter().map(|(column, set_up, (label, load))| {
        let [small, large] = [ROWS, 10 * ROWS].map(|rows| {
            session.run(&format!("CREATE TABLE loaded (tenant int, id bigint); {set_up}"));
            let time = seconds(session, &load.replace("$n", &rows.to_string()));
            session.run("DROP TABLE loaded");
            time
        });
        let times = [small, large].map(|time| format!("{time:.2}"));
        [[column.into(), label.to_string()], times]
            .concat()
            .into_iter()
            .chain([format!("{:.1} ×", large / small)])
            .collect()
    });
    let header = ["Column", "Load", "200,000 rows, s", "2,000,000 rows, s", "Ratio"];
    report::table("One transaction into a table with no index, measured once.", &header, rows);
}
