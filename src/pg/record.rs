//! An argument of type `record`.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum};

use super::function::expansion::{Call, Parameter, Role};
use super::row::Row;
use crate::error::{Error, Result};

pub struct RecordArgument<'call>(Datum, PhantomData<Call<'call>>);

// SAFETY: the role names the type that `read` relies on.
unsafe impl<'call> Parameter<'call> for RecordArgument<'call> {
    const ROLE: Role = Role::Argument { kinds: &[pg_sys::RECORDOID], is_lazy: false };

    unsafe fn take(call: Call<'call>, index: usize) -> Result<Self> {
        Ok(Self(call.datum(index).ok_or(Error::Null("a record"))?, PhantomData))
    }
}

impl RecordArgument<'_> {
    pub fn read<T>(&self, read: impl FnOnce(&Row) -> T) -> T {
        // SAFETY: a record is a tuple that names its own type. That type's shape is pinned while
        // the row is lent.
        unsafe {
            let header: pg_sys::HeapTupleHeader =
                pg_sys::pg_detoast_datum(self.0.cast_mut_ptr()).cast();
            let fields = (*header).t_choice.t_datum;
            let shape = pg_sys::lookup_rowtype_tupdesc(fields.datum_typeid, fields.datum_typmod);
            let t_len = pgrx::varlena::varsize(header.cast()) as u32;
            let mut tuple = pg_sys::HeapTupleData { t_len, t_data: header, ..Default::default() };
            let result = read(&Row { tuple: &mut tuple, shape });
            if (*shape).tdrefcount >= 0 {
                pg_sys::DecrTupleDescRefCount(shape);
            }
            result
        }
    }
}
