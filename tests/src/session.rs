//! A connection, made terse for tests.

use std::sync::{Arc, Mutex};
use std::{fmt, mem};

use postgres::error::DbError;
use postgres::types::FromSqlOwned;
use postgres::{Client, NoTls, Row};

use crate::{Cluster, wait_until};

/// An error or a notice. A failure of the connection itself has an empty `code`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Error {
    /// The SQLSTATE.
    pub code: String,
    /// The primary message.
    pub message: String,
    /// The detail, or nothing.
    pub detail: String,
    /// The hint, or nothing.
    pub hint: String,
}

impl From<&DbError> for Error {
    fn from(error: &DbError) -> Self {
        Self {
            code: error.code().code().into(),
            message: error.message().into(),
            detail: error.detail().unwrap_or_default().into(),
            hint: error.hint().unwrap_or_default().into(),
        }
    }
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        let of_connection = || Self { message: format!("{error:?}"), ..Self::default() };
        error.as_db_error().map_or_else(of_connection, Self::from)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [&self.code, &self.message, &self.detail, &self.hint].map(String::as_str);
        f.write_str(parts.join(" ").trim())
    }
}

impl std::error::Error for Error {}

/// One connection, which keeps its cluster running.
pub struct Session {
    /// The driver, for parameters, prepared statements and COPY.
    pub client: Client,
    notices: Arc<Mutex<Vec<Error>>>,
    cluster: Cluster,
}

impl Session {
    pub(crate) fn open(mut config: postgres::Config, cluster: Cluster) -> Result<Self, Error> {
        let notices = Arc::<Mutex<Vec<Error>>>::default();
        let sink = notices.clone();
        config.notice_callback(move |notice| sink.lock().unwrap().push((&notice).into()));
        Ok(Self { client: config.connect(NoTls)?, notices, cluster })
    }

    /// Runs statements. Several in one string are one transaction, unless they say otherwise.
    #[track_caller]
    pub fn run(&mut self, sql: &str) {
        succeed(sql, self.try_run(sql));
    }

    /// The first column of a query's only row. Use `Option<T>` where it may be NULL.
    #[track_caller]
    pub fn one<T: FromSqlOwned>(&mut self, sql: &str) -> T {
        succeed(sql, self.try_one(sql))
    }

    /// The first column of every row.
    #[track_caller]
    pub fn column<T: FromSqlOwned>(&mut self, sql: &str) -> Vec<T> {
        succeed(sql, self.try_column(sql))
    }

    /// Every row.
    #[track_caller]
    pub fn rows(&mut self, sql: &str) -> Vec<Row> {
        succeed(sql, self.try_rows(sql))
    }

    /// The result as `psql -At` prints it: `|` between columns, a line a row, NULL as nothing.
    #[track_caller]
    pub fn text(&mut self, sql: &str) -> String {
        let messages = succeed(sql, self.client.simple_query(sql).map_err(Error::from));
        let lines = messages.iter().filter_map(|message| {
            let postgres::SimpleQueryMessage::Row(row) = message else { return None };
            Some((0..row.len()).map(|i| row.get(i).unwrap_or("")).collect::<Vec<_>>().join("|"))
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    /// The error that the statements must raise.
    #[track_caller]
    pub fn error(&mut self, sql: &str) -> Error {
        match self.try_run(sql) {
            Ok(()) => panic!("no error from: {sql}"),
            Err(error) => error,
        }
    }

    /// [`Self::run`] that may fail.
    pub fn try_run(&mut self, sql: &str) -> Result<(), Error> {
        Ok(self.client.batch_execute(sql)?)
    }

    /// [`Self::one`] that may fail.
    #[track_caller]
    pub fn try_one<T: FromSqlOwned>(&mut self, sql: &str) -> Result<T, Error> {
        let mut values = self.try_column(sql)?;
        assert_eq!(values.len(), 1, "rows from: {sql}");
        Ok(values.remove(0))
    }

    /// [`Self::column`] that may fail. A value of the wrong type still panics.
    pub fn try_column<T: FromSqlOwned>(&mut self, sql: &str) -> Result<Vec<T>, Error> {
        Ok(self.try_rows(sql)?.iter().map(|row| succeed(sql, value(row))).collect())
    }

    /// [`Self::rows`] that may fail.
    pub fn try_rows(&mut self, sql: &str) -> Result<Vec<Row>, Error> {
        Ok(self.client.query(sql, &[])?)
    }

    /// Repeats a query until it returns a row that is true.
    #[track_caller]
    pub fn wait_for(&mut self, sql: &str) {
        wait_until(sql, || self.column(sql).contains(&Some(true)));
    }

    /// Takes the notices and warnings received since the last call.
    pub fn notices(&mut self) -> Vec<Error> {
        mem::take(&mut self.notices.lock().unwrap())
    }

    /// Whether the server was built with ICU, which conda-forge's PostgreSQL 15 is not.
    pub fn has_icu(&mut self) -> bool {
        self.one("SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')")
    }

    /// The process ID of the backend.
    #[track_caller]
    pub fn pid(&mut self) -> i32 {
        self.one("SELECT pg_backend_pid()")
    }

    /// A function with which another thread can cancel the running statement.
    pub fn canceller(&self) -> impl Fn() + Send + Sync + use<> {
        let token = self.client.cancel_token();
        move || token.cancel_query(NoTls).expect("the server takes the cancel request")
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.cluster.check_on_drop();
    }
}

fn value<T: FromSqlOwned>(row: &Row) -> Result<T, Error> {
    Ok(row.try_get(0)?)
}

#[track_caller]
fn succeed<T>(sql: &str, result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}\nfrom: {sql}"),
    }
}
