//! The way from PostgreSQL into a SQL function, and back with its result or its error.

use std::marker::PhantomData;

use pgrx::pg_sys::{Datum, FunctionCallInfo};

use super::call::Call;
use super::signature::Signature;
use crate::error::Result;
use crate::pg::memory;
use crate::pg::report::raising;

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
    // SAFETY: the caller's promises.
    unsafe {
        let datum = raising(|| {
            memory::require(0);
            call.check_once().and_then(|()| body(call))
        });
        (*info).isnull = datum.is_none();
        datum.unwrap_or(Datum::null())
    }
}
