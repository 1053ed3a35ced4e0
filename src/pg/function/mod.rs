//! SQL functions, written as Rust functions with typed, named arguments.
//!
//! ```text
//! #[sql_function]
//! fn drop_generator(name: String, if_exists: Option<bool>) -> Result<bool>
//! ```
//!
//! This exports the C function `segid_drop_generator`, which a file in `sql/` declares. Before the
//! first call, the names and types of that declaration are compared with those of the Rust
//! function (`signature.rs`). A mismatch is an error.
//!
//! | A parameter of type | Is |
//! |---|---|
//! | `T`, for a type that `datum.rs` can read | An argument. NULL is an error |
//! | `Option<T>` | An argument that may be NULL, or that an older catalog does not pass |
//! | `Option<`[`Scope`]`>` | An argument that is overloaded as `text`, `bigint` and `uuid` |
//! | [`Lazy`]`<…>` | One of those, read only on demand |
//! | [`CallSite`]`<T>` | No argument: what this place in a query remembers from row to row |
//! | `Option<Trigger>` | No argument: the trigger that made the call (`trigger.rs`) |
//! | [`Rows`]`<R>` | No argument: where a set-returning function puts its rows |
//! | [`ResultMemory`] | No argument: where a function builds a [`Text`] without a copy |
//!
//! The function returns a `Result` of a type that `datum.rs` can write, of [`Out`] with a struct
//! that derives [`Record`], of a `TriggerResult`, or of `()` if it takes [`Rows`].
//!
//! # Why not `#[pg_extern]`
//!
//! `#[pg_extern]` is sound because cargo-pgrx writes the SQL declaration from the Rust types. Here
//! the declaration comes from `sql/`, which `make` installs without cargo-pgrx, or from the catalog
//! of an older release, which the library serves until `ALTER EXTENSION segid UPDATE` has run. So
//! every function needs a check of its declaration, and pgrx 0.18 has none. It reads each argument
//! as its Rust type, whatever was declared, and panics if fewer arguments are passed.
//!
//! Most functions also need some of the following, which `#[pg_extern]` lacks as well.
//!
//! - The symbol that a released script names. pgrx always exports `<name>_wrapper`.
//! - Text in a database that is not UTF-8. pgrx panics on an argument that it cannot take for
//!   UTF-8, and converts neither results nor error messages.
//! - All the fields of an error in a user's code, such as the name of a violated constraint. pgrx
//!   raises it again with only its code, message, detail, hint and place in the source.

mod arguments;
mod call_site;
mod results;
mod signature;

use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};

use pgrx::pg_sys::{self, Datum, FunctionCallInfo};
pub use segid_macros::{Record, sql_function};

pub use self::arguments::{Lazy, Scope};
pub use self::call_site::CallSite;
pub use self::results::{Out, Record, ResultMemory, Rows, Text};
use self::signature::Signature;
use super::report::Prepared;
use crate::error::Result;

/// What the code that `#[sql_function]` writes refers to, and what a new kind of parameter or
/// result implements.
pub mod expansion {
    pub use pgrx::pg_sys::{Datum, FunctionCallInfo, Pg_finfo_record};

    pub use super::arguments::Parameter;
    pub use super::results::Returned;
    pub use super::signature::{Role, Shape, Signature};
    pub use super::{Call, enter};
}

/// A running call of a function whose declaration matches `signature`.
///
/// Whatever points into the call's memory carries the lifetime `'call`, so it cannot be kept.
#[derive(Clone, Copy)]
pub struct Call<'call> {
    pub(super) info: FunctionCallInfo,
    signature: &'static Signature,
    lifetime: PhantomData<&'call ()>,
}

impl Call<'_> {
    /// The argument at this index. It is `None` if it is NULL, or if the catalog is too old to
    /// declare it.
    #[inline]
    fn datum(self, index: usize) -> Option<Datum> {
        // SAFETY: the call has `nargs` arguments.
        let argument = unsafe { (*self.info).args.as_slice((*self.info).nargs as usize) };
        argument.get(index).filter(|argument| !argument.isnull).map(|argument| argument.value)
    }
}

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
