//! Columns that `segid.attach` has a generator number, and their audit.

mod altered;
mod at_commit;
mod attaching;
mod audit;
mod ddl;
mod drafts;
mod ended;
mod existing;
mod field_reports;
mod in_order;
mod journal;
mod numbering;
mod partitions;
mod removal;
mod rewind;
mod rights;
mod supplied;
mod takeover;
mod unseen;

use segid_tests::{Database, Session};

use crate::checks::Checks;

const TABLE: &str = "CREATE TABLE t (
    key int UNIQUE, no text, tenant text, day date, status text, note text)";

/// A database with the table `t`, whose column `no` is attached to the generator `n`. Both
/// `generator` and `attachment` are further arguments, each with a comma before it.
fn database(generator: &str, attachment: &str) -> Database {
    let db = Database::new();
    let mut s = db.connect();
    s.define(&format!("'n', {generator}"));
    s.run(&format!("{TABLE}; SELECT segid.attach('n', 't', 'no'{attachment})"));
    db
}

/// Turns the triggers off for the rest of a transaction.
const UNSEEN: &str = "SET LOCAL session_replication_role = replica";

const GAPLESS: &str = "'N-{seq}', gapless => true";

const FOLLOW: &str = ", supplied => 'follow'";

fn gapless(attachment: &str) -> Session {
    database(GAPLESS, attachment).connect()
}

/// A gapless counter for each `tenant`, which the IDs do not show.
fn by_tenant(attachment: &str) -> Database {
    database(&format!("{GAPLESS}, scoped => true"), &format!(", '{{tenant}}'{attachment}"))
}

trait Numbers {
    /// Asserts the column `no` of `t`, in the order of `key`, with `-` for NULL.
    fn has(&mut self, numbers: &str);

    /// Asserts the first and last number and the name of each finding for `n`.
    fn finds(&mut self, findings: &str);

    /// Makes a BEFORE trigger on `t` that runs this PL/pgSQL and then returns NEW.
    fn before(&mut self, name: &str, events: &str, code: &str);

    /// Asserts that a statement fails with this SQLSTATE and a hint.
    fn fails(&mut self, sql: &str, code: &str);
}

impl Numbers for Session {
    #[track_caller]
    fn has(&mut self, numbers: &str) {
        self.gives("string_agg(coalesce(no, '-'), ' ' ORDER BY key) FROM t", numbers);
    }

    #[track_caller]
    fn finds(&mut self, findings: &str) {
        self.gives("first, last, finding FROM segid.audit('n')", findings);
    }

    #[track_caller]
    fn before(&mut self, name: &str, events: &str, code: &str) {
        self.run(&format!(
            "CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
             AS $$ BEGIN {code}; RETURN NEW; END $$;
             CREATE TRIGGER {name} BEFORE {events} ON t FOR EACH ROW EXECUTE FUNCTION {name}()"
        ));
    }

    #[track_caller]
    fn fails(&mut self, sql: &str, code: &str) {
        crate::checks::assert_clear(&self.error(sql), code, "");
    }
}
