//! A database with attached columns and a past, and the check that a copy of it carries on.

use segid_tests::Session;

/// Creating them writes to the journal.
pub const GENERATORS: &str = "
    SELECT segid.create_generator('invoice', 'INV-{YYYY}-{seq}', reset => 'year',
                                  gapless => true, scoped => true);
    SELECT segid.create_generator('receipt', 'R{seq}', gapless => true)";

/// Columns are dropped and renamed after they are attached, so that a restored table has other
/// positions and names than its triggers were made for. `receipts` has no primary key, since
/// `pg_restore --clean` cannot drop that of a partition.
pub const TABLES: &str = "
    CREATE TABLE invoices (gone int, key int PRIMARY KEY, firm int, day date, status text, nr text);
    SELECT segid.attach('invoice', 'invoices', 'nr', '{firm}', 'day', 'status', '{sent,\"it''s paid\"}',
                        supplied => 'follow');
    ALTER TABLE invoices DROP gone;
    ALTER TABLE invoices RENAME nr TO no;
    ALTER TABLE invoices RENAME firm TO tenant;

    CREATE TABLE receipts (gone int, key int, no text) PARTITION BY RANGE (key);
    CREATE TABLE early_receipts PARTITION OF receipts FOR VALUES FROM (0) TO (100);
    SELECT segid.attach('receipt', 'receipts', 'no', at_commit => true, supplied => 'refuse',
                        on_delete => 'refuse');
    ALTER TABLE receipts DROP gone;
    CREATE TABLE late_receipts PARTITION OF receipts DEFAULT;
    ALTER TABLE early_receipts REPLICA IDENTITY FULL;
    ALTER TABLE late_receipts REPLICA IDENTITY FULL";

/// Leaves a draft, and numbers that are skipped, void and deleted. The last number of tenant 7 is
/// among them, so the rows alone do not tell where its counter stands.
pub fn fill(session: &mut Session) {
    for statement in [
        "INSERT INTO invoices VALUES (1, 7, '2030-01-01', 'sent'), (2, 8, '2030-01-01', 'sent'),
                                     (3, 7, '2030-01-02', 'draft')",
        "INSERT INTO invoices VALUES (4, 7, '2030-01-02', 'sent', 'INV-2030-4')",
        "SELECT segid.void('invoice', next_business_id('invoice', 7, '2030-01-02'), 'torn', 7)",
        "INSERT INTO invoices VALUES (5, 7, '2030-01-02', 'sent')",
        "DELETE FROM invoices WHERE key = 5",
        "INSERT INTO receipts VALUES (1), (101), (2)",
    ] {
        session.run(statement);
    }
}

pub const COLUMNS: &str = "SELECT name, tbl, col, kind FROM segid.columns ORDER BY name";

const STATE: &str = "
    SELECT * FROM invoices ORDER BY key;
    SELECT tableoid::regclass, * FROM receipts ORDER BY key;
    SELECT options FROM segid.columns WHERE name IN ('invoice', 'receipt') ORDER BY name;
    SELECT * FROM segid.audit('invoice');
    SELECT * FROM segid.audit('receipt')";

pub const JOURNAL: &str = "SELECT journal::text FROM segid.journal ORDER BY 1";

/// Asserts that `copy` has the rows, findings and journal of a `source` that was filled, and that
/// its columns go on with every option that they had.
#[track_caller]
pub fn assert_carries_on(source: &mut Session, copy: &mut Session) {
    assert_eq!(copy.text(COLUMNS), "invoice|invoices|no|attached\nreceipt|receipts|no|attached");
    assert_eq!(copy.text(STATE), source.text(STATE));
    let entries: Vec<String> = copy.column(JOURNAL);
    for entry in source.column::<String>(JOURNAL) {
        assert_eq!(entries.iter().filter(|&own| *own == entry).count(), 1, "{entry}");
    }

    let issue = "UPDATE invoices SET status = 'it''s paid' WHERE key = 3 RETURNING no";
    assert_eq!(copy.text(issue), "INV-2030-7");
    let upsert = "INSERT INTO invoices VALUES (2, 8, '2030-02-01', 'sent'),
                      (6, 8, '2030-02-01', 'draft'), (7, 8, '2030-02-01', 'sent'),
                      (8, 8, '2031-01-01', 'sent')
                  ON CONFLICT DO NOTHING RETURNING coalesce(no, '-')";
    assert_eq!(copy.column::<String>(upsert), ["-", "INV-2030-2", "INV-2031-1"]);
    copy.run("DELETE FROM invoices WHERE key = 7");
    assert_eq!(
        copy.text("SELECT scope, first, last, finding FROM segid.audit('invoice')"),
        "7|2|3|skipped\n7|5|5|void\n7|6|6|deleted\n8|2|2|deleted"
    );

    let at_commit = "INSERT INTO receipts VALUES (102), (3) RETURNING no IS NULL";
    assert_eq!(copy.column::<bool>(at_commit), [true, true]);
    copy.run("UPDATE receipts SET key = 103 WHERE key = 1");
    let receipts = "SELECT string_agg(no, ' ' ORDER BY key) FROM receipts";
    assert_eq!(copy.text(receipts), "R3 R5 R2 R4 R1");
    assert_eq!(copy.error("INSERT INTO receipts VALUES (4, 'R9')").code, "428C9");
    assert_eq!(copy.error("DELETE FROM late_receipts").code, "23001");
    assert_eq!(copy.error("TRUNCATE receipts").code, "23001");
    assert_eq!(copy.text("SELECT * FROM segid.audit('receipt')"), "");
    assert_eq!(copy.error("SELECT segid.drop_generator('receipt')").code, "2BP01");
}
