//! `segid.attachments` and `segid.unread`: which tables are attached, and which of their rows came
//! unseen. `sql/82-attachments.sql` keeps them in step with DDL.

use super::Catalog;
use crate::error::Result;
use crate::pg::table::{self, Key};
use crate::pg::user_table::Table;
use crate::pg::{Oid, frozen};

/// Rows that a generator must read before its next draw.
pub struct Unread {
    id: String,
    /// The table or partition that has them. It may have been dropped since.
    pub table: Oid,
    /// The key of its attachment.
    pub key: String,
    /// The ID of one row, or `None` for all rows.
    pub number: Option<String>,
    pub scope: Option<String>,
}

pub fn exist(catalog: &Catalog, name: &str) -> Result<bool> {
    catalog.unread.finds("SELECT FROM segid.attachments WHERE name = $1 LIMIT 1", &[&name])
}

/// The name of a partition of this table whose triggers are disabled, if there is one.
pub fn disabled_part(
    catalog: &Catalog,
    name: &str,
    table: Table,
    key: &str,
) -> Result<Option<String>> {
    const SELECT: &str = "SELECT tbl FROM segid.attachments a
          WHERE name = $1 AND key = $3 AND NOT is_enabled AND parent IS NOT NULL
            AND $2 IN (SELECT relid FROM pg_partition_ancestors(a.relid)) LIMIT 1";
    Ok(catalog.unread.run(SELECT, &[&name, &table.oid(), &key], |row| row.required(c"tbl"))?.pop())
}

/// Checks and records a table whose triggers have been made or dropped.
pub fn follow(catalog: &Catalog, table: Table) -> Result<()> {
    const SELECT: &str = "SELECT segid.follow_table($1, is_restore => false, refuses => true)";
    catalog.unread.execute(SELECT, &[&table.oid()])
}

/// Lets the triggers of an attachment be dropped.
pub fn forget(catalog: &Catalog, table: Table, key: &str) -> Result<()> {
    const SELECT: &str = "SELECT segid.end_attachment(a, refuses => false)
          FROM segid.attachments a WHERE relid = $1 AND key = $2";
    catalog.unread.execute(SELECT, &[&table.oid(), &key])
}

pub fn unread(catalog: &Catalog, name: &str) -> Result<Vec<Unread>> {
    table::read(catalog.unread.oid, &[Key::Text(name)], |row| Unread {
        id: row.required(c"id"),
        table: row.required(c"relid"),
        key: row.required(c"key"),
        number: row.get(c"number"),
        scope: row.get(c"scope"),
    })
}

/// `row` is the ID and the scope of one row, or `None` for all rows.
pub fn add_unread(
    catalog: &Catalog,
    name: &str,
    (table, key): (Table, &str),
    row: Option<(String, Option<String>)>,
) -> Result<()> {
    const INSERT: &str =
        "INSERT INTO segid.unread (name, relid, key, number, scope) VALUES ($1, $2, $3, $4, $5)";
    let (number, scope) = row.unzip();
    catalog.unread.execute(INSERT, &[&name, &table.oid(), &key, &number, &scope.flatten()])
}

/// Makes all the attached tables of a generator unread.
pub fn add_all_unread(catalog: &Catalog, name: &str) -> Result<()> {
    const INSERT: &str = "INSERT INTO segid.unread (name, relid, key)
          SELECT name, relid, key FROM segid.attachments WHERE name = $1 AND is_enabled";
    catalog.unread.execute(INSERT, &[&name])
}

/// It waits for nobody, and leaves an entry that another transaction is deleting.
pub fn delete_unread(catalog: &Catalog, name: &str, one: &Unread) -> Result<()> {
    let key = [Key::Text(name), Key::Text(&one.id)];
    frozen::delete_unless_busy(catalog.unread.oid, &key, |_| true).map(drop)
}
