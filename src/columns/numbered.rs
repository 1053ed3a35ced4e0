//! The columns of users' tables that draw from a generator, as PostgreSQL's catalog shows them.

use super::attachment::{Attachment, Roles};
use super::fields::Fields;
use crate::error::{Error, Result};
use crate::pg::datum::ToDatum;
use crate::pg::row::Row;
use crate::pg::user_table::Table;
use crate::pg::{rights, spi};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Attached,
    /// A trigger calls `segid.assign`.
    Trigger,
    Default,
}

impl Kind {
    pub fn name(self) -> &'static str {
        ["attached", "trigger", "default"][self as usize]
    }
}

pub struct Numbered {
    pub kind: Kind,
    pub generator: String,
    pub table: Table,
    /// The names of the numbered column and of those that `roles` refers to.
    pub columns: Vec<String>,
    pub roles: Roles,
    /// The options of an attached column. Any other has the defaults, and an empty key.
    pub attachment: Attachment,
}

/// The columns that a trigger numbers, whoever owns their tables. With a table, only its own and
/// those of its partitions and of the tables that it is a partition of. A partition's copy of its
/// parent's trigger is left out.
pub fn by_trigger(related_to: Option<Table>) -> Result<Vec<Numbered>> {
    const SELECT: &str = "SELECT proname::text AS function, tgrelid AS tbl,
                 segid.trigger_arguments(tgargs) AS arguments,
                 ARRAY(SELECT attname::text FROM unnest(tgattr) WITH ORDINALITY k(number, place)
                       JOIN pg_attribute ON (attrelid, attnum) = (tgrelid, number) ORDER BY place)
                 AS columns
          FROM pg_proc p JOIN pg_trigger ON tgfoid = p.oid
          WHERE proname IN ('attached', 'assign') AND pronamespace = 'segid'::regnamespace
            AND tgparentid = 0 AND tgnargs > 1
            AND ($1 IS NULL OR tgrelid IN (SELECT $1 UNION SELECT relid FROM pg_partition_tree($1)
                                           UNION SELECT relid FROM pg_partition_ancestors($1)))
          ORDER BY tbl, proname DESC";
    find(SELECT, &[&related_to.map(Table::oid)])
}

/// Each default that draws, with the generators that it names. A name is read from the default's
/// text, in which a string constant is printed in one way only.
///
/// `pg_get_expr` locks the table that it is given, to name its columns. Only the expression of a
/// generated column has any, so it is given none.
const DEFAULTS: &str = "SELECT DISTINCT NULL::text AS function, adrelid AS tbl,
             ARRAY[attname::text] AS columns, ARRAY[replace(named[1], '''''', '''')] AS arguments,
             pg_describe_object(classid, objid, 0) AS description
      FROM pg_proc p JOIN pg_depend ON (refclassid, refobjid) = (p.tableoid, p.oid)
      LEFT JOIN pg_attrdef d ON (classid, objid) = (d.tableoid, d.oid)
      LEFT JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
      LEFT JOIN pg_type t ON (classid, objid) = (t.tableoid, t.oid),
          regexp_matches(pg_get_expr(CASE attgenerated WHEN '' THEN adbin ELSE typdefaultbin END, 0),
              'next_(?:business_)?id[(](?:.*name => )?[(]?''((?:[^'']|'''')*)''::', 'g') named
      WHERE proname IN ('next_business_id', 'next_id') AND probin ~ '(^|/)segid$'
      ORDER BY tbl";

/// The columns whose default draws.
pub fn by_default() -> Result<Vec<Numbered>> {
    find(DEFAULTS, &[])
}

/// Describes a default that names this generator, which may also be that of a domain or a view.
pub fn other_default(name: &str) -> Result<Option<String>> {
    let sql = format!("SELECT description FROM ({DEFAULTS}) d WHERE trim(arguments[1]) = $1");
    Ok(query(&sql, &[&name], |row| row.get(c"description"))?.pop().flatten())
}

/// Leaves out what cannot work, what is on a view, and the temporary tables of other sessions.
fn find(statement: &str, values: &[&dyn ToDatum]) -> Result<Vec<Numbered>> {
    let found = query(statement, values, read)?.into_iter().filter_map(Result::ok);
    Ok(found.filter(|one| !one.table.is_of_another_session()).collect())
}

pub fn with_partitions(table: Table) -> Result<Vec<Table>> {
    const SELECT: &str = "SELECT relid::oid FROM pg_partition_tree($1) UNION SELECT $1";
    let read = |row: &Row| Table::readable(row.get(c"relid").ok_or(Error::NoCatalog)?);
    query(SELECT, &[&table.oid()], read)?.into_iter().collect()
}

/// The attachment with this key, of a table or of one that it is a partition of.
pub fn attachment_of(table: Table, key: &str) -> Result<Option<Numbered>> {
    let above = Vec::from_iter(std::iter::successors(Some(table), |table| table.parent()));
    let mut related = by_trigger(Some(table))?.into_iter();
    Ok(related.find(|one| one.attachment.key == key && above.contains(&one.table)))
}

impl Numbered {
    /// Its columns, in its table or in one of its partitions.
    pub fn fields(&self, table: Table) -> Result<Fields> {
        let fields = Fields::named(table, &self.columns, self.roles.clone())?;
        Ok(if self.kind == Kind::Attached { fields.attached_to(&self.generator) } else { fields })
    }

    /// The numbered column, for a message.
    pub fn describe(&self) -> Result<String> {
        Ok(format!("column \"{}\" of {}", self.columns[0], self.table.quoted()?))
    }
}

/// The names of the columns of a table's primary key, as SQL.
pub fn primary_key(table: Table) -> Result<Vec<String>> {
    const SELECT: &str = "SELECT quote_ident(attname) AS name
          FROM pg_constraint, unnest(conkey) WITH ORDINALITY k(number, place), pg_attribute
          WHERE conrelid = $1 AND contype = 'p' AND (attrelid, attnum) = (conrelid, number) ORDER BY place";
    query(SELECT, &[&table.oid()], |row| row.required(c"name"))
}

/// Runs a statement with the caller's rights, but out of reach of the caller's `search_path`.
fn query<T>(statement: &str, values: &[&dyn ToDatum], read: impl Fn(&Row) -> T) -> Result<Vec<T>> {
    rights::as_role(rights::current_role(), || spi::run(statement, values, read))
}

fn read(row: &Row) -> Result<Numbered> {
    let texts = |column| -> Vec<String> {
        row.get::<Vec<Option<String>>>(column).into_iter().flatten().flatten().collect()
    };
    let (mut arguments, columns) = (texts(c"arguments"), texts(c"columns"));
    let table = Table::with_oid(row.get(c"tbl").ok_or(Error::NoCatalog)?)?;
    let numbered = |kind, generator: &str, columns, roles, attachment| Numbered {
        kind,
        generator: generator.trim().into(),
        table,
        columns,
        roles,
        attachment,
    };
    Ok(match row.get::<String>(c"function").as_deref() {
        Some("attached") => {
            let attachment = Attachment::from_arguments(&arguments, columns.len())?;
            let (generator, roles) = (attachment.generator.clone(), attachment.roles.clone());
            numbered(Kind::Attached, &generator, columns, roles, attachment)
        }
        Some("assign") => {
            let (generator, mut columns, roles) = Roles::of_assign(&arguments)?;
            columns[0] = table.column(&columns[0])?.name;
            numbered(Kind::Trigger, &generator, columns, roles, Attachment::default())
        }
        _ => {
            let generator = arguments.pop().ok_or(Error::Null("name"))?;
            numbered(Kind::Default, &generator, columns, Roles::default(), Attachment::default())
        }
    })
}
