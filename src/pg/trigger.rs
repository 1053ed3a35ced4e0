//! A call of a trigger function.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, TriggerData};

use super::column::{Column, Kind, Table};
use super::datum::{Day, FromDatum, output, show};
use super::function::ResultMemory;
use super::function::expansion::{Call, Parameter, Returned, Role, Shape};
use super::report::faithfully;
use super::row::Row;
use super::text;
use crate::error::Result;
use crate::time::{Duration, Instant, LocalTime};

/// The trigger that made a call. A function takes it as an `Option`, which is `None` if a query
/// called the function instead.
pub struct Trigger<'call> {
    data: &'call TriggerData,
    memory: ResultMemory<'call>,
}

// SAFETY: it relies on no declaration.
unsafe impl<'call> Parameter<'call> for Option<Trigger<'call>> {
    const ROLE: Role = Role::Context;

    unsafe fn take(call: Call<'call>, index: usize) -> Result<Self> {
        // SAFETY: the context is NULL or a node, whose tag names its type. It outlives the call.
        unsafe {
            let (context, memory) = ((*call.info).context, ResultMemory::take(call, index)?);
            let is_trigger =
                !context.is_null() && (*context).type_ == pg_sys::NodeTag::T_TriggerData;
            Ok(is_trigger.then(|| Trigger { data: &*context.cast(), memory }))
        }
    }
}

/// What a trigger function returns: the row to store, or none.
pub struct TriggerResult<'call>(HeapTuple, PhantomData<Trigger<'call>>);

// SAFETY: a trigger returns a row of its table or a null pointer, but never SQL's NULL.
unsafe impl Returned for TriggerResult<'_> {
    const SHAPE: Option<Shape> = Some(Shape::Value(pg_sys::TRIGGEROID));

    unsafe fn into_datum(self, _: Call) -> Result<Option<Datum>> {
        Ok(Some(self.0.into()))
    }
}

impl<'call> Trigger<'call> {
    pub fn table_oid(&self) -> Oid {
        // SAFETY: a trigger's relation is open.
        unsafe { (*self.data.tg_relation).rd_id }
    }

    pub fn table(&self) -> Table {
        Table(self.table_oid())
    }

    pub fn arguments(&self) -> Vec<String> {
        // SAFETY: a trigger has `tgnargs` C strings.
        unsafe {
            let trigger = &*self.data.tg_trigger;
            (0..trigger.tgnargs as usize).map(|i| text::from_c(*trigger.tgargs.add(i))).collect()
        }
    }

    /// The row that is about to be stored. Only a BEFORE INSERT or UPDATE row trigger has one.
    pub fn new_row(&self) -> Option<NewRow<'call>> {
        let event = self.data.tg_event;
        let timing = event & (pg_sys::TRIGGER_EVENT_TIMINGMASK | pg_sys::TRIGGER_EVENT_ROW);
        let tuple = match event & pg_sys::TRIGGER_EVENT_OPMASK {
            _ if timing != pg_sys::TRIGGER_EVENT_BEFORE | pg_sys::TRIGGER_EVENT_ROW => return None,
            pg_sys::TRIGGER_EVENT_INSERT => self.data.tg_trigtuple,
            pg_sys::TRIGGER_EVENT_UPDATE => self.data.tg_newtuple,
            _ => return None,
        };
        Some(NewRow { row: self.row(tuple), memory: self.memory })
    }

    /// `tuple` is one of the two that the trigger was given.
    fn row(&self, tuple: HeapTuple) -> TriggerRow<'call> {
        // SAFETY: a trigger's relation is open.
        TriggerRow(Row { tuple, shape: unsafe { (*self.data.tg_relation).rd_att } }, PhantomData)
    }

    /// The result of an AFTER trigger or a statement trigger, which has no row to return.
    pub fn done(&self) -> TriggerResult<'call> {
        TriggerResult(std::ptr::null_mut(), PhantomData)
    }
}

/// The value of a column that dates a row.
pub enum When {
    Day(Day),
    /// A `timestamp`, as a local time.
    Local(LocalTime),
    Instant(Instant),
}

/// A row that a trigger was given, to read.
pub struct TriggerRow<'call>(Row, PhantomData<Trigger<'call>>);

impl TriggerRow<'_> {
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
                Kind::Timestamp => {
                    Some(When::Local(Instant::from_datum(datum).to_local(Duration::ZERO)))
                }
                Kind::TimestampTz => Some(When::Instant(Instant::from_datum(datum))),
                _ => None,
            }
        }
    }
}

/// The row that a BEFORE trigger may still change.
pub struct NewRow<'call> {
    row: TriggerRow<'call>,
    memory: ResultMemory<'call>,
}

impl<'call> std::ops::Deref for NewRow<'call> {
    type Target = TriggerRow<'call>;

    fn deref(&self) -> &Self::Target {
        &self.row
    }
}

impl<'call> NewRow<'call> {
    /// Has the row stored as it is now.
    pub fn store(self) -> TriggerResult<'call> {
        TriggerResult(self.row.0.tuple, PhantomData)
    }

    /// The row with `value` in `column`, by the rules of the column's type.
    pub fn with(mut self, column: &Column, value: &str) -> Self {
        // This panics if the row has no such column of that type.
        self.datum(column);
        let (value, mut number) = (text::encode(value), column.number);
        let (mut function, mut parameter) = (Oid::INVALID, Oid::INVALID);
        let Row { tuple, shape } = self.row.0;
        // SAFETY: the new datum comes from the input function of the column's type. The new tuple
        // is in memory that outlives the call.
        self.row.0.tuple = self.memory.during(|| unsafe {
            pg_sys::getTypeInputInfo(column.declared, &mut function, &mut parameter);
            let text = value.as_ptr().cast_mut();
            let mut datum = faithfully(|| {
                pg_sys::OidInputFunctionCall(function, text, parameter, column.modifier)
            });
            let (number, datum, mut is_null) = (&raw mut number, &raw mut datum, false);
            pg_sys::heap_modify_tuple_by_cols(tuple, shape, 1, number, datum, &raw mut is_null)
        });
        self
    }
}
