//! The result of a SQL function: a value, a record, a set of rows or an error.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::PgMemoryContexts;
use pgrx::callconv::{BoxRet, FcInfo};
use pgrx::pg_sys::{self, Datum, MemoryContext, TupleDesc};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

use super::call::Call;
use crate::error::Result;
use crate::pg::datum::{ToDatum, datums};
use crate::pg::report::{Prepared, prepare_errors};
use crate::pg::{memory, text};

/// What a function returns: a `T`, or an error that is raised once the function has returned.
pub struct Reply<T>(Result<Option<Datum>, Prepared>, PhantomData<T>);

/// Runs the body of a SQL function.
#[inline(always)]
pub fn reply<T: Returned>(body: impl FnOnce() -> Result<T>) -> Reply<T> {
    let run = || {
        memory::require(0);
        body()?.into_datum()
    };
    Reply(prepare_errors(run), PhantomData)
}

// SAFETY: the datum is that of a `T`, which is what the function was declared to return.
unsafe impl<T> BoxRet for Reply<T> {
    #[inline(always)]
    unsafe fn box_into<'call>(self, call: &mut FcInfo<'call>) -> pgrx::datum::Datum<'call> {
        // SAFETY: as above. Only pgrx's wrapper is left on the stack, which has nothing to drop.
        unsafe {
            match self.0 {
                Ok(Some(datum)) => call.return_raw_datum(datum),
                Ok(None) => call.return_null(),
                Err(error) => error.raise(),
            }
        }
    }
}

// SAFETY: pgrx writes no SQL from it.
unsafe impl<T> SqlTranslatable for Reply<T> {
    const TYPE_IDENT: &'static str = Call::TYPE_IDENT;
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Err(ArgumentError::Datum);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Ok(ReturnsRef::One(SqlMappingRef::Skip));
}

/// A type that a function can return.
pub trait Returned {
    /// Returns `None` for NULL.
    fn into_datum(self) -> Result<Option<Datum>>;
}

impl<T: ToDatum> Returned for T {
    #[inline(always)]
    fn into_datum(self) -> Result<Option<Datum>> {
        self.to_datum()
    }
}

/// A `text` that is already in the call's memory. A `String` would cost one more allocation.
pub struct TextResult<'call>(Datum, PhantomData<Call<'call>>);

impl Returned for TextResult<'_> {
    #[inline(always)]
    fn into_datum(self) -> Result<Option<Datum>> {
        Ok(Some(self.0))
    }
}

/// The values of a function's OUT arguments.
pub struct Record<'call>(Datum, PhantomData<Call<'call>>);

impl Returned for Record<'_> {
    fn into_datum(self) -> Result<Option<Datum>> {
        Ok(Some(self.0))
    }
}

/// The result of a set-returning function. pgrx would keep all of it in memory, whereas these rows
/// go to a temporary file beyond `work_mem`.
pub struct Rows<'call> {
    set: &'call pg_sys::ReturnSetInfo,
    /// Holds the datums of one row, until the row has been copied into the set.
    scratch: MemoryContext,
}

impl Returned for Rows<'_> {
    fn into_datum(self) -> Result<Option<Datum>> {
        Ok(Some(Datum::null()))
    }
}

impl<'call> Call<'call> {
    #[inline]
    pub fn text(self, utf8: &[u8]) -> Result<TextResult<'call>> {
        // SAFETY: the context outlives the call.
        Ok(TextResult(unsafe { text::datum_in(self.memory, utf8) }?, PhantomData))
    }

    pub fn record(self, values: &[&dyn ToDatum]) -> Result<Record<'call>> {
        let mut shape = null_mut();
        // SAFETY: the shape is checked to exist, and the values to be of its types.
        self.in_memory(|| unsafe {
            pg_sys::get_call_result_type(self.info, null_mut(), &mut shape);
            assert!(!shape.is_null(), "the function has no OUT arguments");
            let (mut values, mut nulls) = columns(values, shape)?;
            let shape = pg_sys::BlessTupleDesc(shape);
            let tuple = pg_sys::heap_form_tuple(shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            Ok(Record(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data), PhantomData))
        })
    }

    /// The set of the rows that `fill` pushes.
    pub fn rows(self, fill: impl FnOnce(&Rows) -> Result<()>) -> Result<Rows<'call>> {
        // SAFETY: the first call checks that the caller accepts a set, and prepares `resultinfo`.
        // The scratch context is freed with its parent, after the call.
        let rows = unsafe {
            pg_sys::InitMaterializedSRF(self.info, pg_sys::MAT_SRF_USE_EXPECTED_DESC);
            let scratch = pg_sys::AllocSetContextCreateInternal(
                self.memory,
                c"segid row".as_ptr(),
                pg_sys::ALLOCSET_SMALL_MINSIZE as usize,
                pg_sys::ALLOCSET_SMALL_INITSIZE as usize,
                pg_sys::ALLOCSET_SMALL_MAXSIZE as usize,
            );
            Rows { set: &*(*self.info).resultinfo.cast(), scratch }
        };
        fill(&rows).map(|()| rows)
    }
}

impl Rows<'_> {
    pub fn push(&self, values: &[&dyn ToDatum]) -> Result<()> {
        let (store, shape) = (self.set.setResult, self.set.setDesc);
        // SAFETY: the values are checked to be of the set's types. The store copies the row, so
        // nothing points into the scratch context when it is reset.
        unsafe {
            let (mut values, mut nulls) =
                PgMemoryContexts::For(self.scratch).switch_to(|_| columns(values, shape))?;
            pg_sys::tuplestore_putvalues(store, shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            pg_sys::MemoryContextReset(self.scratch);
        }
        Ok(())
    }
}

/// The datums of a row. Panics unless they are of the types that were declared.
///
/// # Safety
/// `shape` must be valid.
unsafe fn columns(values: &[&dyn ToDatum], shape: TupleDesc) -> Result<(Vec<Datum>, Vec<bool>)> {
    // SAFETY: the caller's promise.
    let kinds = unsafe { (1..=(*shape).natts).map(|n| pg_sys::SPI_gettypeid(shape, n)) };
    datums(values, &kinds.collect::<Vec<_>>())
}
