//! A call of an SQL function: its entry point, its arguments and its result.
//!
//! The types of arguments and results are as `sql/` declares them.

use std::panic::{self, AssertUnwindSafe};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum, FunctionCallInfo, Oid};

use super::datum::{FromDatum, ToDatum, datums, show};
use super::report::Prepared;
use super::text;
use crate::error::{Error, Result};

/// Makes each `fn name(&Call) -> Result<impl ToDatum>` the C function `segid_name`.
///
/// This stands in for `#[pg_extern]`, which has no errors with hints in a database that is not
/// UTF-8, and needs cargo-pgrx to write the SQL.
macro_rules! export {
    ($($name:ident),*) => {$(
        #[allow(unsafe_code)]
        const _: () = {
            use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

            #[unsafe(export_name = concat!("pg_finfo_segid_", stringify!($name)))]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = concat!("segid_", stringify!($name)))]
            unsafe extern "C-unwind" fn entry(info: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this, and this frame has nothing to drop.
                unsafe { $crate::pg::call::enter(info, $name) }
            }
        };
    )*};
}
pub(crate) use export;

/// Runs `body`, and raises its error once no Rust frame is left to unwind.
///
/// # Safety
/// `info` must be that of the current call, and the callers up to PostgreSQL have nothing to drop.
#[inline(always)]
pub unsafe fn enter<T: ToDatum>(
    info: FunctionCallInfo,
    body: impl Fn(&Call) -> Result<T>,
) -> Datum {
    let run = || body(&Call(info)).and_then(|value| value.to_datum()).map_err(Prepared::error);
    // SAFETY: the caller's promises. Each arm that raises has moved or dropped all else.
    unsafe {
        match panic::catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(datum)) => {
                (*info).isnull = datum.is_none();
                datum.unwrap_or(Datum::null())
            }
            Ok(Err(prepared)) => prepared.raise(),
            Err(panic) => match panic.downcast().map(|prepared: Box<Prepared>| *prepared) {
                Ok(prepared) => prepared.raise(),
                Err(panic) => pg_sys::panic::pgrx_extern_c_guard(|| panic::resume_unwind(panic)),
            },
        }
    }
}

/// A result that is already a datum. It lasts until the call returns.
pub struct Reply(pub(super) Option<Datum>);

impl Reply {
    #[inline]
    pub fn text(utf8: &[u8]) -> Result<Self> {
        Ok(Self(Some(text::datum(utf8)?)))
    }
}

impl ToDatum for Reply {
    #[inline]
    fn to_datum(&self) -> Result<Option<Datum>> {
        Ok(self.0)
    }
}

pub struct Call(pub(super) FunctionCallInfo);

impl Call {
    #[inline]
    pub(super) fn datum(&self, index: usize) -> Option<Datum> {
        // SAFETY: the call has `nargs` arguments.
        let argument = unsafe { (*self.0).args.as_slice((*self.0).nargs as usize) }[index];
        (!argument.isnull).then_some(argument.value)
    }

    #[inline]
    pub fn get<T: FromDatum>(&self, index: usize) -> Option<T> {
        // SAFETY: callers ask for the type that the function declares.
        self.datum(index).map(|datum| unsafe { T::from_datum(datum) })
    }

    #[inline]
    pub fn require<T: FromDatum>(&self, index: usize, what: &'static str) -> Result<T> {
        self.get(index).ok_or_else(|| Error::Null(what).into())
    }

    /// The first argument, a `text`, if it is ASCII and all others are NULL.
    pub fn sole_text(&self) -> Option<&[u8]> {
        // SAFETY: the argument outlives the call.
        let (count, text) = unsafe { ((*self.0).nargs as usize, text::bytes(self.datum(0)?)) };
        (text.is_ascii() && (1..count).all(|i| self.datum(i).is_none())).then_some(text)
    }

    /// An argument whose type differs between overloads, as text.
    pub fn shown(&self, index: usize) -> Option<String> {
        // SAFETY: the type is the declared one.
        self.datum(index).map(|datum| unsafe { show(datum, self.kinds()[index]) })
    }

    /// The declared types of the arguments.
    pub(super) fn kinds(&self) -> Vec<Oid> {
        let (mut kinds, mut count) = (null_mut(), 0);
        // SAFETY: it allocates `count` OIDs.
        unsafe {
            pg_sys::get_func_signature((*(*self.0).flinfo).fn_oid, &mut kinds, &mut count);
            std::slice::from_raw_parts(kinds, count as usize).to_vec()
        }
    }

    /// The result of a function with OUT arguments.
    pub fn record(&self, values: &[&dyn ToDatum]) -> Result<Reply> {
        let (mut values, mut nulls) = datums(values)?;
        let mut shape = null_mut();
        // SAFETY: such a function has a row type, with a value here for each of its columns.
        unsafe {
            pg_sys::get_call_result_type(self.0, null_mut(), &mut shape);
            assert_eq!((*shape).natts as usize, values.len());
            let shape = pg_sys::BlessTupleDesc(shape);
            let tuple = pg_sys::heap_form_tuple(shape, values.as_mut_ptr(), nulls.as_mut_ptr());
            Ok(Reply(Some(pg_sys::HeapTupleHeaderGetDatum((*tuple).t_data))))
        }
    }

    /// The result of a function that returns a table.
    pub fn rows(&self) -> Rows<'_> {
        // SAFETY: it checks that the caller accepts a set, and prepares `resultinfo`.
        unsafe { pg_sys::InitMaterializedSRF(self.0, 0) };
        Rows(self)
    }
}

pub struct Rows<'a>(&'a Call);

impl Rows<'_> {
    pub fn push(&self, values: &[&dyn ToDatum]) -> Result<()> {
        let (mut values, mut nulls) = datums(values)?;
        // SAFETY: `Call::rows` made the store, and there is a value for each of its columns.
        unsafe {
            let set = &*(*self.0.0).resultinfo.cast::<pg_sys::ReturnSetInfo>();
            assert_eq!((*set.setDesc).natts as usize, values.len());
            pg_sys::tuplestore_putvalues(
                set.setResult,
                set.setDesc,
                values.as_mut_ptr(),
                nulls.as_mut_ptr(),
            );
        }
        Ok(())
    }

    pub fn finish(self) -> Reply {
        Reply(Some(Datum::null()))
    }
}
