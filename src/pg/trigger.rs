//! A call of a trigger function.

use pgrx::pg_sys::{self, Datum, Oid, TriggerData};

use super::call::{Call, Reply};
use super::column::{Column, Kind, Table};
use super::datum::{Day, FromDatum, Instant, output, show};
use super::report::faithfully;
use super::row::Row;
use super::text;

pub struct Trigger<'a>(&'a TriggerData);

impl Call {
    /// `None` unless a trigger made the call.
    pub fn trigger(&self) -> Option<Trigger<'_>> {
        // SAFETY: the context is NULL or a node, whose tag names its type.
        unsafe {
            let context = (*self.0).context;
            (context.as_ref()?.type_ == pg_sys::NodeTag::T_TriggerData)
                .then(|| Trigger(&*context.cast()))
        }
    }
}

impl Trigger<'_> {
    pub fn table_oid(&self) -> Oid {
        // SAFETY: a trigger's relation is open.
        unsafe { (*self.0.tg_relation).rd_id }
    }

    pub fn table(&self) -> Table {
        Table(self.table_oid())
    }

    pub fn arguments(&self) -> Vec<String> {
        // SAFETY: a trigger has `tgnargs` C strings.
        unsafe {
            let trigger = &*self.0.tg_trigger;
            (0..trigger.tgnargs as usize).map(|i| text::from_c(*trigger.tgargs.add(i))).collect()
        }
    }

    /// The row that is about to be stored. `None` but in a BEFORE INSERT or UPDATE row trigger.
    pub fn new_row(&self) -> Option<NewRow> {
        let event = self.0.tg_event;
        let timing = event & (pg_sys::TRIGGER_EVENT_TIMINGMASK | pg_sys::TRIGGER_EVENT_ROW);
        let tuple = match event & pg_sys::TRIGGER_EVENT_OPMASK {
            _ if timing != pg_sys::TRIGGER_EVENT_BEFORE | pg_sys::TRIGGER_EVENT_ROW => return None,
            pg_sys::TRIGGER_EVENT_INSERT => self.0.tg_trigtuple,
            pg_sys::TRIGGER_EVENT_UPDATE => self.0.tg_newtuple,
            _ => return None,
        };
        // SAFETY: a trigger's relation is open.
        Some(NewRow(Row { tuple, shape: unsafe { (*self.0.tg_relation).rd_att } }))
    }

    /// The result of an AFTER trigger.
    pub fn done(&self) -> Reply {
        Reply(Some(Datum::null()))
    }
}

/// The value of a column that dates a row.
pub enum When {
    Day(Day),
    /// A `timestamp`, as a local time.
    Local(i64),
    Instant(i64),
}

pub struct NewRow(Row);

impl NewRow {
    fn datum(&self, column: &Column) -> Option<Datum> {
        let (datum, kind) = self.0.field(column.number);
        assert_eq!(kind, column.declared, "the column is of another table");
        datum
    }

    pub fn shown(&self, column: &Column) -> Option<String> {
        // SAFETY: `datum` has compared the types.
        self.datum(column).map(|datum| unsafe { show(datum, column.declared) })
    }

    /// Whether the column is NULL or `''`, which `char(n)` pads with spaces.
    pub fn is_empty(&self, column: &Column) -> bool {
        let is_padding = |&byte: &u8| byte == b' ' && column.base == pg_sys::BPCHAROID;
        // SAFETY: `datum` has compared the types.
        let is_blank = |datum| unsafe { output(datum, column.declared) }.iter().all(is_padding);
        self.datum(column).is_none_or(is_blank)
    }

    pub fn when(&self, column: &Column) -> Option<When> {
        let datum = self.datum(column)?;
        // SAFETY: `datum` has compared the types. Both kinds of timestamp are stored alike.
        unsafe {
            match column.kind {
                Kind::Date => Some(When::Day(Day::from_datum(datum))),
                Kind::Timestamp => Some(When::Local(Instant::from_datum(datum).0)),
                Kind::TimestampTz => Some(When::Instant(Instant::from_datum(datum).0)),
                _ => None,
            }
        }
    }

    pub fn unchanged(self) -> Reply {
        Reply(Some(self.0.tuple.into()))
    }

    /// The row with `value` in `column`, by the rules of the column's type.
    pub fn with(self, column: &Column, value: &str) -> Reply {
        let (value, mut number) = (text::encode(value), column.number);
        let (mut function, mut parameter) = (Oid::INVALID, Oid::INVALID);
        // SAFETY: the new datum comes from the input function of the column's type.
        unsafe {
            pg_sys::getTypeInputInfo(column.declared, &mut function, &mut parameter);
            let text = value.as_ptr().cast_mut();
            let mut datum = faithfully(|| {
                pg_sys::OidInputFunctionCall(function, text, parameter, column.modifier)
            });
            let Row { tuple, shape } = self.0;
            let (number, datum, mut is_null) = (&raw mut number, &raw mut datum, false);
            Reply(Some(
                pg_sys::heap_modify_tuple_by_cols(tuple, shape, 1, number, datum, &raw mut is_null)
                    .into(),
            ))
        }
    }
}
