//! The rows that `segid.attach` finds due and without a number.

use std::rc::Rc;

use super::commit;
use super::numbered::{self, Numbered};
use super::plan::Plan;
use super::waiting::{BATCH_ROWS, Batch};
use crate::error::{Error, Result};
use crate::pg::row::{Row, RowPlace};
use crate::pg::sort::{self, Unsorted};
use crate::pg::user_table::Table;
use crate::pg::{rights, spi};

pub fn refuse(attached: &Numbered) -> Result<()> {
    let mut count = 0;
    each(attached, |_| {
        count += 1;
        Ok(())
    })?;
    if count == 0 {
        Ok(())
    } else {
        Err(Error::Unnumbered { column: attached.describe()?, count }.into())
    }
}

/// Numbers them by their dates, and then by the primary key.
///
/// The table's triggers must run as the caller, and so after the read, which runs as the owner. A
/// sort holds the places meanwhile, since it spills to disk.
pub fn number(attached: &Numbered) -> Result<()> {
    let gather = |places: &Unsorted| {
        let mut index = 0_i64;
        each(attached, |row| {
            index += 1;
            let place =
                [c"segid_table", c"segid_block", c"segid_item"].map(|name| row.required(name));
            places.push(&[index, place[0], place[1], place[2]].map(i64::to_be_bytes).concat())
        })
    };
    sort::sort(gather, |places| {
        let decode = |bytes: Vec<u8>| {
            let field = |index: usize| i64::from_be_bytes(bytes.as_chunks().0[index]) as u32;
            (field(1), RowPlace::new(field(1).into(), field(2), field(3) as u16))
        };
        let mut places = places.map(decode).peekable();
        while let Some(&(table, _)) = places.peek() {
            let plan = Rc::new(Plan::of_column(attached, Table::readable(table.into())?)?);
            let own = std::iter::from_fn(|| places.next_if(|(other, _)| *other == table));
            let rows = own.take(BATCH_ROWS).map(|(_, place)| place).collect();
            commit::number_batch(Batch { plan, rows, passed: Default::default(), caller: None })?;
        }
        Ok(())
    })
}

fn each(attached: &Numbered, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let (table, plan) = (attached.table, Plan::of_column(attached, attached.table)?);
    let (fields, only) = (&plan.fields, if table.is_partitioned() { "" } else { "ONLY" });
    let date = fields.roles().date.map(|index| fields.columns()[index].quoted());
    let order = date.into_iter().chain(numbered::primary_key(table)?).chain(["ctid".into()]);
    // The condition only spares the rows that plainly have a value.
    let query = format!(
        "SELECT {}, tableoid::int8 AS segid_table, (ctid::text::point)[0]::int8 AS segid_block,
                (ctid::text::point)[1]::int8 AS segid_item
         FROM {only} {} WHERE ({}::text COLLATE \"C\" ~ '[1-9A-Za-z]') IS NOT TRUE ORDER BY {}",
        fields.list(""),
        table.quoted()?,
        fields.numbered().quoted(),
        Vec::from_iter(order).join(", ")
    );
    let visit = |row: &Row| match plan.listed.id(row) {
        None if plan.is_due(&plan.listed, row) => visit(row),
        _ => Ok(()),
    };
    rights::as_role(plan.owner, || spi::with_snapshot(|now| now.stream(&query, &[], visit)))
}
