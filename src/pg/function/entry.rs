//! The way from PostgreSQL into a SQL function, and back with its result or its error.

use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};

use pgrx::pg_sys::{self, Datum, FunctionCallInfo};

use super::call::Call;
use super::signature::Signature;
use crate::error::Result;
use crate::pg::report::Prepared;

/// Checks the declaration, runs `body`, and raises its error once no Rust frame is left to unwind.
///
/// # Safety
/// `info` must be that of the current call, and the callers up to PostgreSQL must have nothing to
/// drop. `body` must return a datum of the shape that `signature` gives.
#[inline(always)]
pub unsafe fn enter(
    info: FunctionCallInfo,
    signature: &'static Signature,
    body: impl for<'call> FnOnce(Call<'call>) -> Result<Option<Datum>>,
) -> Datum {
    let call = Call { info, signature, lifetime: PhantomData };
    let run = || call.check_once().and_then(|()| body(call)).map_err(Prepared::error);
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
