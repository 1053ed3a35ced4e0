//! One call of a SQL function.

use std::marker::PhantomData;
use std::rc::Rc;

use pgrx::pg_sys::{Datum, FunctionCallInfo};

use super::signature::{self, Declaration, Signature};
use crate::error::Result;

/// A running call of a function whose declaration matches `signature`.
///
/// Whatever points into the call's memory carries the lifetime `'call`, so it cannot be kept.
#[derive(Clone, Copy)]
pub struct Call<'call> {
    pub(in crate::pg) info: FunctionCallInfo,
    pub(super) signature: &'static Signature,
    pub(super) lifetime: PhantomData<&'call ()>,
}

impl Call<'_> {
    /// The argument at this index. It is `None` if it is NULL, or if the catalog is too old to
    /// declare it.
    #[inline]
    pub(in crate::pg) fn datum(self, index: usize) -> Option<Datum> {
        // SAFETY: the call has `nargs` arguments.
        let argument = unsafe { (*self.info).args.as_slice((*self.info).nargs as usize) };
        argument.get(index).filter(|argument| !argument.isnull).map(|argument| argument.value)
    }

    /// The declaration of the called function, or an error if it does not match the signature.
    #[inline]
    pub(super) fn declaration(self) -> Result<Rc<Declaration>> {
        // SAFETY: a call from SQL has an `flinfo`.
        signature::declaration(unsafe { (*(*self.info).flinfo).fn_oid }, self.signature)
    }
}
