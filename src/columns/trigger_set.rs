//! Making and dropping the five triggers of an attachment.

use super::attachment::Attachment;
use super::fields::Fields;
use super::numbered::{self, Numbered};
use crate::catalog::{Catalog, attachments};
use crate::error::Result;
use crate::pg::column::Column;
use crate::pg::user_table::Table;
use crate::pg::{spi, text, trigger_list};

/// Triggers fire in the order of their names. These come late, so that others can set the scope.
pub fn free_key(table: Table, column: &Column, related: &[Numbered]) -> Result<String> {
    let mut stem = format!("zz_segid_{}_{}", table.name()?, column.name);
    stem.truncate(stem.floor_char_boundary(48));
    let mut keys = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}_{n}")));
    Ok(keys
        .find(|key| related.iter().all(|one| one.attachment.key != *key))
        .expect("there is no end of keys"))
}

/// Every trigger names all the columns, so that dropping one of them takes the whole attachment.
///
/// A trigger that fires for every update can name them only in a condition, which PostgreSQL parses
/// again for each statement. Inserts are spared that by having a trigger of their own.
pub fn create(table: Table, fields: &Fields, attachment: &Attachment) -> Result<()> {
    let parts = numbered::with_partitions(table)?;
    let (table, list, new) = (table.quoted()?, fields.list(""), fields.list("NEW."));
    let name = |job: &str| text::identifier(&format!("{}_{job}", attachment.key));
    let [number, update, stored, deleted, truncate] =
        ["number", "update", "stored", "deleted", "truncate"].map(name);
    let key = text::literal(&attachment.key);
    let options = Vec::from_iter(attachment.to_arguments().iter().map(|one| text::literal(one)));
    let options = options.join(", ");
    let (kind, timing) =
        if attachment.at_commit { ("CONSTRAINT", "INITIALLY DEFERRED") } else { ("", "") };
    spi::command(&format!(
        "CREATE TRIGGER {number} BEFORE INSERT OR UPDATE OF {list} ON {table} FOR EACH ROW
             EXECUTE FUNCTION segid.attached({key})"
    ));
    for part in parts {
        trigger_list::enable_always(part, &format!("{}_number", attachment.key));
    }
    spi::command(&format!(
        "CREATE TRIGGER {deleted} AFTER DELETE OR UPDATE OF {list} ON {table} FOR EACH ROW
             EXECUTE FUNCTION segid.attached({options});
         CREATE {kind} TRIGGER {stored} AFTER INSERT OR UPDATE ON {table} {timing} FOR EACH ROW
             WHEN (segid.still_needs_number({new}))
             EXECUTE FUNCTION segid.attached({key});
         CREATE TRIGGER {update} BEFORE UPDATE ON {table} FOR EACH ROW
             WHEN (true OR ROW({new}) IS NULL) EXECUTE FUNCTION segid.attached({key});
         CREATE TRIGGER {truncate} BEFORE TRUNCATE OR UPDATE OF {list} ON {table}
             EXECUTE FUNCTION segid.attached({key})"
    ));
    Ok(())
}

pub fn remove(attached: &Numbered) -> Result<()> {
    // A row that waits for the commit would never get its number.
    numbered::with_partitions(attached.table)?.into_iter().for_each(Table::refuse_if_in_use);
    attachments::forget(&*Catalog::get()?, attached.table, &attached.attachment.key)?;
    let table = attached.table.quoted()?;
    for trigger in trigger_list::all(attached.table) {
        if trigger.key() == Some(&attached.attachment.key) {
            spi::command(&format!("DROP TRIGGER {} ON {table}", text::identifier(&trigger.name)));
        }
    }
    Ok(())
}
