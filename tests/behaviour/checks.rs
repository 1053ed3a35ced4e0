//! The assertions and shorthands that the topics share.
//!
//! An argument called `select` is a query without its leading `SELECT`.

use std::fmt::Debug;

use postgres::types::FromSqlOwned;
use segid_tests::{Database, Error, Session};

/// A superuser's connection to a fresh database that has the extension.
pub fn session() -> Session {
    Database::new().connect()
}

pub trait Checks {
    /// Calls `segid.create_generator` with these arguments, and returns the sample.
    fn define(&mut self, arguments: &str) -> String;

    /// Evaluates `call` for `count` rows of one statement. It may use the row's number, `i`.
    fn draw<T: FromSqlOwned>(&mut self, call: &str, count: usize) -> Vec<T>;

    /// Asserts the result, as [`Session::text`] writes it.
    fn gives(&mut self, select: &str, expected: &str);

    /// Asserts that the query fails as [`assert_clear`] describes.
    fn refuses(&mut self, select: &str, code: &str, value: &str) -> Error;

    /// Waits until the backend `pid` waits for a lock.
    fn wait_until_blocked(&mut self, pid: i32);
}

impl Checks for Session {
    #[track_caller]
    fn define(&mut self, arguments: &str) -> String {
        self.one(&format!("SELECT segid.create_generator({arguments})"))
    }

    #[track_caller]
    fn draw<T: FromSqlOwned>(&mut self, call: &str, count: usize) -> Vec<T> {
        self.column(&format!("SELECT {call} FROM generate_series(1, {count}) i"))
    }

    #[track_caller]
    fn gives(&mut self, select: &str, expected: &str) {
        assert_eq!(self.text(&format!("SELECT {select}")), expected, "from: SELECT {select}");
    }

    #[track_caller]
    fn refuses(&mut self, select: &str, code: &str, value: &str) -> Error {
        let error = self.error(&format!("SELECT {select}"));
        assert_clear(&error, code, value);
        error
    }

    #[track_caller]
    fn wait_until_blocked(&mut self, pid: i32) {
        self.wait_for(&format!("SELECT pg_blocking_pids({pid}) <> '{{}}'"));
    }
}

/// Asserts that an error has this SQLSTATE, names the offending value, and gives a hint.
#[track_caller]
pub fn assert_clear(error: &Error, code: &str, value: &str) {
    assert_eq!(error.code, code, "{error}");
    assert!(error.message.contains(value) || error.detail.contains(value), "no {value}: {error}");
    assert!(!error.hint.is_empty(), "no hint: {error}");
}

#[track_caller]
pub fn assert_rising<T: PartialOrd + Debug>(ids: &[T]) {
    assert!(ids.len() > 1, "there is no order to check");
    let fall = ids.windows(2).find(|pair| pair[0] >= pair[1]);
    assert!(fall.is_none(), "out of order: {fall:?}");
}

/// The IDs of `clients` connections that each draw `each` at the same time, ten to a statement.
#[track_caller]
pub fn race<T: FromSqlOwned + Send>(
    db: &Database,
    call: &str,
    clients: usize,
    each: usize,
) -> Vec<T> {
    let batches = db.concurrently(clients, |_, s| {
        (0..each / 10).flat_map(|_| s.draw(call, 10)).collect::<Vec<T>>()
    });
    let ids: Vec<T> = batches.into_iter().flatten().collect();
    assert_eq!(ids.len(), clients * each);
    ids
}

pub fn sorted<T: Ord>(mut ids: Vec<T>) -> Vec<T> {
    ids.sort_unstable();
    ids
}
