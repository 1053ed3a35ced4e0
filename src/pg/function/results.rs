//! The result of a SQL function: a value, a record or a set of rows.

use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::PgMemoryContexts;
use pgrx::pg_sys::{self, Datum, MemoryContext, Oid};

use super::arguments::Parameter;
use super::call::Call;
use super::signature::{Columns, Role, Shape};
use crate::error::Result;
use crate::pg::datum::{SqlType, ToDatum, datums};
use crate::pg::text;

/// A type that a `#[sql_function]` can return.
///
/// # Safety
/// `into_datum` must return NULL or a datum of the shape `SHAPE`.
pub unsafe trait Returned {
    /// `None` for a function that gives its result to [`Rows`].
    const SHAPE: Option<Shape>;

    /// Returns `None` for NULL.
    ///
    /// # Safety
    /// The call's signature must have been made with this type as its result.
    unsafe fn into_datum(self, call: Call) -> Result<Option<Datum>>;
}

// SAFETY: the datum is that of the `T`.
unsafe impl<T: Returned> Returned for Result<T> {
    const SHAPE: Option<Shape> = T::SHAPE;

    #[inline(always)]
    unsafe fn into_datum(self, call: Call) -> Result<Option<Datum>> {
        // SAFETY: the caller's promise covers `T`, which has the same shape.
        unsafe { T::into_datum(self?, call) }
    }
}

// SAFETY: a `ToDatum` makes datums of its own type.
unsafe impl<T: ToDatum + SqlType> Returned for T {
    const SHAPE: Option<Shape> = Some(Shape::Value(T::KIND));

    #[inline(always)]
    unsafe fn into_datum(self, _: Call) -> Result<Option<Datum>> {
        self.to_datum()
    }
}

/// The memory that PostgreSQL expects the result in. It lasts at least as long as the call.
#[derive(Clone, Copy)]
pub struct ResultMemory<'call>(MemoryContext, PhantomData<Call<'call>>);

// SAFETY: it relies on no declaration.
unsafe impl<'call> Parameter<'call> for ResultMemory<'call> {
    const ROLE: Role = Role::Context;

    #[inline(always)]
    unsafe fn take(_: Call<'call>, _: usize) -> Result<Self> {
        // SAFETY: parameters are taken before the function runs, so this is its caller's context.
        Ok(Self(unsafe { pg_sys::CurrentMemoryContext }, PhantomData))
    }
}

impl<'call> ResultMemory<'call> {
    #[inline]
    pub fn text(self, utf8: &[u8]) -> Result<Text<'call>> {
        // SAFETY: the context outlives the call.
        Ok(Text(unsafe { text::datum_in(self.0, utf8) }?, PhantomData))
    }

    pub(in crate::pg) fn address(self) -> usize {
        self.0.addr()
    }

    /// Calls `action` when this memory is next reset or deleted. It must not fail.
    pub(in crate::pg) fn on_reset<F: Copy + FnOnce() + 'static>(self, action: F) {
        #[repr(C)]
        struct Callback<F>(pg_sys::MemoryContextCallback, F);
        const { assert!(align_of::<F>() <= 8, "PostgreSQL aligns memory to eight bytes") };

        unsafe extern "C-unwind" fn call<F: Copy + FnOnce()>(callback: *mut std::ffi::c_void) {
            // SAFETY: this is the `Callback` below, whose memory is freed only afterwards.
            unsafe { (*callback.cast::<Callback<F>>()).1() }
        }
        // SAFETY: the callback lives in the context that it is registered with.
        unsafe {
            let place = pg_sys::MemoryContextAlloc(self.0, size_of::<Callback<F>>());
            let header = pg_sys::MemoryContextCallback {
                func: Some(call::<F>),
                arg: place,
                next: null_mut(),
            };
            place.cast::<Callback<F>>().write(Callback(header, action));
            pg_sys::MemoryContextRegisterResetCallback(self.0, place.cast());
        }
    }

    /// Runs `work`, which allocates here. After an error, the abort restores the outer context.
    pub(in crate::pg) fn during<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: both contexts outlive this function.
        unsafe {
            let outer = pg_sys::MemoryContextSwitchTo(self.0);
            let result = work();
            pg_sys::MemoryContextSwitchTo(outer);
            result
        }
    }
}

/// A `text` result that is already in [`ResultMemory`]. A `String` would cost one more allocation.
pub struct Text<'call>(Datum, PhantomData<Call<'call>>);

// SAFETY: `ResultMemory::text` made the datum.
unsafe impl Returned for Text<'_> {
    const SHAPE: Option<Shape> = Some(Shape::Value(pg_sys::TEXTOID));

    #[inline(always)]
    unsafe fn into_datum(self, _: Call) -> Result<Option<Datum>> {
        Ok(Some(self.0))
    }
}

/// A row of a result. Derive it for a struct whose fields are named as the columns are in SQL.
pub trait Record {
    const COLUMNS: Columns;

    fn values(&self) -> Vec<&dyn ToDatum>;
}

/// The datums of a record's first `count` columns, and which of them are NULL. An older catalog
/// may declare fewer columns than the record has.
fn first_columns<R: Record>(record: &R, count: i32) -> Result<(Vec<Datum>, Vec<bool>)> {
    let kinds: Vec<Oid> = R::COLUMNS[..count as usize].iter().map(|&(_, kind)| kind).collect();
    datums(&record.values()[..kinds.len()], &kinds)
}

/// The result of a function with OUT arguments.
pub struct Out<R>(pub R);

// SAFETY: the tuple is formed with the declared row type.
unsafe impl<R: Record> Returned for Out<R> {
    const SHAPE: Option<Shape> = Some(Shape::Record(R::COLUMNS));

    unsafe fn into_datum(self, call: Call) -> Result<Option<Datum>> {
        let mut shape = null_mut();
        // SAFETY: the function was checked to have OUT arguments, of the types of the first columns.
        unsafe {
            pg_sys::get_call_result_type(call.info, null_mut(), &mut shape);
            let (mut values, mut nulls) = first_columns(&self.0, (*shape).natts)?;
            let shape = pg_sys::BlessTupleDesc(shape);
            let tuple = pg_sys::heap_form_tuple(shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            Ok(Some(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data)))
        }
    }
}

/// The result of a set-returning function. Rows beyond `work_mem` go to a temporary file.
pub struct Rows<'call, R> {
    set: &'call pg_sys::ReturnSetInfo,
    /// Holds the datums of one row, until the row has been copied into the set.
    scratch: MemoryContext,
    row: PhantomData<R>,
}

// SAFETY: the role names the columns that `push` stores.
unsafe impl<'call, R: Record> Parameter<'call> for Rows<'call, R> {
    const ROLE: Role = Role::Rows(R::COLUMNS);

    unsafe fn take(call: Call<'call>, _: usize) -> Result<Self> {
        // SAFETY: the first call checks that the caller accepts a set, and prepares `resultinfo`.
        // The scratch context is freed with its parent, after the call.
        unsafe {
            pg_sys::InitMaterializedSRF(call.info, pg_sys::MAT_SRF_USE_EXPECTED_DESC);
            let scratch = pg_sys::AllocSetContextCreateInternal(
                pg_sys::CurrentMemoryContext,
                c"segid row".as_ptr(),
                pg_sys::ALLOCSET_SMALL_MINSIZE as usize,
                pg_sys::ALLOCSET_SMALL_INITSIZE as usize,
                pg_sys::ALLOCSET_SMALL_MAXSIZE as usize,
            );
            Ok(Self { set: &*(*call.info).resultinfo.cast(), scratch, row: PhantomData })
        }
    }
}

impl<R: Record> Rows<'_, R> {
    pub fn push(&mut self, row: R) -> Result<()> {
        let (store, shape) = (self.set.setResult, self.set.setDesc);
        // SAFETY: the set was checked to have the types of the first columns. The store copies the
        // row, so nothing points into the scratch context when it is reset.
        unsafe {
            let (mut values, mut nulls) = PgMemoryContexts::For(self.scratch)
                .switch_to(|_| first_columns(&row, (*shape).natts))?;
            pg_sys::tuplestore_putvalues(store, shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            pg_sys::MemoryContextReset(self.scratch);
        }
        Ok(())
    }
}

// SAFETY: PostgreSQL ignores the datum of a function that has stored its rows.
unsafe impl Returned for () {
    const SHAPE: Option<Shape> = None;

    unsafe fn into_datum(self, _: Call) -> Result<Option<Datum>> {
        Ok(Some(Datum::null()))
    }
}
