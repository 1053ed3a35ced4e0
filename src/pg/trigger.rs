//! A call of a trigger function.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, HeapTuple, Oid, TriggerData};

use super::column::Column;
use super::function::{Call, Returned};
use super::row::{Cells, Row, RowPlace};
use super::transaction::CommandId;
use super::trigger_list::Listed;
use super::user_table::Table;
use crate::error::Result;

/// The trigger that made a call.
pub struct Trigger<'call> {
    data: &'call TriggerData,
    call: Call<'call>,
}

impl<'call> Call<'call> {
    /// `None` if a query called the function instead.
    pub fn trigger(self) -> Option<Trigger<'call>> {
        // SAFETY: the context is NULL or a node, whose tag names its type. It outlives the call.
        unsafe {
            let context = (*self.info).context;
            let is_trigger =
                !context.is_null() && (*context).type_ == pg_sys::NodeTag::T_TriggerData;
            is_trigger.then(|| Trigger { data: &*context.cast(), call: self })
        }
    }
}

/// What a trigger function returns: the row to store, or none.
pub struct TriggerResult<'call>(HeapTuple, PhantomData<Trigger<'call>>);

impl Returned for TriggerResult<'_> {
    /// A trigger returns a row of its table or a null pointer, but never SQL's NULL.
    fn into_datum(self) -> Result<Option<Datum>> {
        Ok(Some(self.0.into()))
    }
}

/// When a trigger fires, apart from the two cases in which it has a [`NewRow`].
pub enum Event {
    AfterRowStored,
    AfterRowDeleted,
    BeforeTruncate,
    /// Any other trigger for a whole statement.
    Statement,
    Other,
}

const BEFORE_ROW: u32 = pg_sys::TRIGGER_EVENT_BEFORE | pg_sys::TRIGGER_EVENT_ROW;
const AFTER_ROW: u32 = pg_sys::TRIGGER_EVENT_AFTER | pg_sys::TRIGGER_EVENT_ROW;

impl<'call> Trigger<'call> {
    pub fn table(&self) -> Table {
        // SAFETY: a trigger's relation is open.
        Table(unsafe { (*self.data.tg_relation).rd_id })
    }

    pub fn oid(&self) -> Oid {
        // SAFETY: the trigger outlives the call.
        unsafe { (*self.data.tg_trigger).tgoid }
    }

    pub fn function(&self) -> Oid {
        // SAFETY: the trigger outlives the call.
        unsafe { (*self.data.tg_trigger).tgfoid }
    }

    pub fn listed(&self) -> Listed {
        // SAFETY: the trigger outlives the call.
        unsafe { Listed::of(&*self.data.tg_trigger) }
    }

    pub fn argument_count(&self) -> usize {
        // SAFETY: the trigger outlives the call.
        unsafe { (*self.data.tg_trigger).tgnargs as usize }
    }

    /// Whether the running UPDATE sets this column, if only to the value that it has.
    pub fn sets(&self, column: &Column) -> bool {
        let member = column.number - pg_sys::FirstLowInvalidHeapAttributeNumber;
        // SAFETY: the set is NULL, which is empty, or outlives the call.
        unsafe { pg_sys::bms_is_member(member, self.data.tg_updatedcols) }
    }

    fn timing_and_operation(&self) -> (u32, u32) {
        let timing = pg_sys::TRIGGER_EVENT_TIMINGMASK | pg_sys::TRIGGER_EVENT_ROW;
        (self.data.tg_event & timing, self.data.tg_event & pg_sys::TRIGGER_EVENT_OPMASK)
    }

    pub fn event(&self) -> Event {
        match self.timing_and_operation() {
            (AFTER_ROW, pg_sys::TRIGGER_EVENT_DELETE) => Event::AfterRowDeleted,
            (AFTER_ROW, _) => Event::AfterRowStored,
            (pg_sys::TRIGGER_EVENT_BEFORE, pg_sys::TRIGGER_EVENT_TRUNCATE) => Event::BeforeTruncate,
            (timing, _) if timing & pg_sys::TRIGGER_EVENT_ROW == 0 => Event::Statement,
            _ => Event::Other,
        }
    }

    /// The row that is about to be stored. Only a BEFORE INSERT or UPDATE row trigger has one.
    pub fn new_row(&self) -> Option<NewRow<'call>> {
        let tuple = match self.timing_and_operation() {
            (BEFORE_ROW, pg_sys::TRIGGER_EVENT_INSERT) => self.data.tg_trigtuple,
            (BEFORE_ROW, pg_sys::TRIGGER_EVENT_UPDATE) => self.data.tg_newtuple,
            _ => return None,
        };
        Some(NewRow { row: self.row(tuple), call: self.call })
    }

    /// The row before its update or deletion. Only a row trigger has one.
    pub fn old_row(&self) -> Option<TriggerRow<'call>> {
        let (timing, operation) = self.timing_and_operation();
        let has_one =
            [BEFORE_ROW, AFTER_ROW].contains(&timing) && operation != pg_sys::TRIGGER_EVENT_INSERT;
        has_one.then(|| self.row(self.data.tg_trigtuple))
    }

    /// The version that an AFTER INSERT or UPDATE row trigger fired for, and the command that wrote
    /// it. `COPY FREEZE` leaves no record of its command.
    pub fn stored_version(&self) -> (RowPlace, Option<CommandId>) {
        let stored = self.row(match self.timing_and_operation() {
            (AFTER_ROW, pg_sys::TRIGGER_EVENT_INSERT) => self.data.tg_trigtuple,
            (AFTER_ROW, pg_sys::TRIGGER_EVENT_UPDATE) => self.data.tg_newtuple,
            _ => unreachable!("no row was stored"),
        });
        // SAFETY: the tuple has a header, and this transaction wrote it.
        let command = || unsafe { pg_sys::HeapTupleHeaderGetCmin((*stored.row.tuple).t_data) };
        (stored.place(), stored.row.is_mine().then(command))
    }

    /// Whether the table has an AFTER row trigger with another function and a later name.
    pub fn is_followed(&self) -> bool {
        // SAFETY: a trigger's relation is open, and its list is read before anything can renew it.
        let all = unsafe {
            (*self.data.tg_relation).trigdesc.as_ref().map_or(&[][..], |list| {
                std::slice::from_raw_parts(list.triggers, list.numtriggers as usize)
            })
        };
        let timing = pg_sys::TRIGGER_TYPE_TIMING_MASK | pg_sys::TRIGGER_TYPE_ROW;
        all.iter().skip_while(|other| other.tgoid != self.oid()).any(|other| {
            other.tgfoid != self.function()
                && other.tgtype as u32 & timing == pg_sys::TRIGGER_TYPE_ROW
        })
    }

    /// `tuple` is a row of the trigger's table, and outlives the call.
    fn row(&self, tuple: HeapTuple) -> TriggerRow<'call> {
        // SAFETY: a trigger's relation is open.
        let shape = unsafe { (*self.data.tg_relation).rd_att };
        TriggerRow { row: Row { tuple, shape }, table: self.table().0, call: PhantomData }
    }

    /// The result of an AFTER trigger or a statement trigger, which has no row to return.
    pub fn done(&self) -> TriggerResult<'call> {
        TriggerResult(null_mut(), PhantomData)
    }
}

/// A row that a trigger was given, to read.
pub struct TriggerRow<'call> {
    row: Row,
    table: Oid,
    call: PhantomData<Trigger<'call>>,
}

// SAFETY: it is a row.
unsafe impl Cells for TriggerRow<'_> {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        self.row.field(number)
    }
}

impl TriggerRow<'_> {
    /// Whether this transaction has written this version of the row.
    pub fn is_mine(&self) -> bool {
        self.row.is_mine()
    }

    /// Where the row is. A row that is not stored yet is nowhere.
    pub fn place(&self) -> RowPlace {
        // SAFETY: the tuple outlives the call.
        let place = unsafe { pgrx::itemptr::item_pointer_get_both((*self.row.tuple).t_self) };
        RowPlace { table: self.table.into(), place }
    }
}

/// The row that a BEFORE trigger may still change.
pub struct NewRow<'call> {
    row: TriggerRow<'call>,
    call: Call<'call>,
}

// SAFETY: it is a row.
unsafe impl Cells for NewRow<'_> {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        self.row.field(number)
    }
}

impl<'call> NewRow<'call> {
    /// Has the row stored as it is now.
    pub fn store(self) -> TriggerResult<'call> {
        TriggerResult(self.row.row.tuple, PhantomData)
    }

    /// The row with `value` in `column`, by the rules of the column's type.
    pub fn with(self, column: &Column, value: &str) -> Result<Self> {
        let datum = column.input(value)?;
        // SAFETY: the datum was made for the column.
        Ok(unsafe { self.with_datum(column, Some(datum)) })
    }

    pub fn with_null(self, column: &Column) -> Self {
        // SAFETY: NULL suits any type.
        if column.datum(&self).is_some() { unsafe { self.with_datum(column, None) } } else { self }
    }

    /// The row with the value that `other` has in `column`.
    pub fn with_value_of(self, column: &Column, other: &TriggerRow<'call>) -> Self {
        // SAFETY: the datum is read from the same column.
        unsafe { self.with_datum(column, column.datum(other)) }
    }

    /// # Safety
    /// `datum` must be of the column's type.
    unsafe fn with_datum(mut self, column: &Column, datum: Option<Datum>) -> Self {
        assert!(column.is_in(&self), "the column is of another table");
        let (mut number, mut is_null) = (column.number, datum.is_none());
        let (Row { tuple, shape }, mut datum) = (&self.row.row, datum.unwrap_or(Datum::null()));
        // SAFETY: the caller's promise. The new tuple is in memory that outlives the call.
        self.row.row.tuple = self.call.in_memory(|| unsafe {
            let (number, datum, is_null) = (&raw mut number, &raw mut datum, &raw mut is_null);
            pg_sys::heap_modify_tuple_by_cols(*tuple, *shape, 1, number, datum, is_null)
        });
        self
    }
}
