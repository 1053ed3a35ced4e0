//! What a call site remembers from one row to the next.
//!
//! A call site is one mention of a function in a running query or trigger. PostgreSQL gives each a
//! pointer of its own, `fn_extra`, which is NULL at first and here becomes that of a [`Memory`].

use std::cell::{Ref, RefCell};
use std::marker::PhantomData;

use pgrx::PgMemoryContexts;
use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{self, NodeTag};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

use super::call::Call;
use crate::error::Result;
use crate::pg::row::Cells;
use crate::pg::text;

/// A [`Call`] that can keep a `T` for as long as its arguments stay the same. A function must take
/// only one, so that all its calls agree on `T`.
pub struct CallSite<'call, T> {
    pub call: Call<'call>,
    kind: PhantomData<RefCell<T>>,
}

// SAFETY: it reads no argument.
unsafe impl<'call, T> ArgAbi<'call> for CallSite<'call, T> {
    #[inline(always)]
    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'call>) -> Self {
        // SAFETY: the caller's promise.
        Self { call: unsafe { argument.unbox_unchecked() }, kind: PhantomData }
    }

    #[inline(always)]
    fn is_virtual_arg() -> bool {
        true
    }
}

// SAFETY: as for a `Call`.
unsafe impl<T> SqlTranslatable for CallSite<'_, T> {
    const TYPE_IDENT: &'static str = Call::TYPE_IDENT;
    const TYPE_ORIGIN: TypeOrigin = Call::TYPE_ORIGIN;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Call::ARGUMENT_SQL;
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Call::RETURN_SQL;
}

impl<'call, T: 'static> CallSite<'call, T> {
    /// The remembered value, if it was made from the arguments that this call has.
    #[inline(always)]
    pub fn recall(&self) -> Option<Ref<'call, T>> {
        let (call, memory) = (self.call, self.memory()?);
        Ref::filter_map(memory.entry.borrow(), |entry| {
            let entry = entry.as_ref()?;
            let is_same =
                memory.watched.is_empty() || are_same(call, &memory.watched, &entry.copies);
            is_same.then_some(&entry.value)
        })
        .ok()
    }

    /// Keeps a value that was made from this call's arguments.
    pub fn remember(&self, value: T) {
        let memory = self.memory().unwrap_or_else(|| self.allocate());
        let copy = |watched: &Watched| watched.read(self.call, |bytes| bytes.map(<[u8]>::to_vec));
        let copies = memory.watched.iter().map(copy).collect();
        // In a recursive call, the outer call may still be using the old value.
        if let Ok(mut entry) = memory.entry.try_borrow_mut() {
            *entry = Some(Entry { copies, value });
        }
    }

    /// A copy of the remembered value, or else what `make` gives, which is then remembered.
    #[inline(always)]
    pub fn recall_or(&self, make: impl FnOnce() -> Result<T>) -> Result<T>
    where
        T: Clone,
    {
        if let Some(value) = self.recall() {
            return Ok(value.clone());
        }
        make().inspect(|value| self.remember(value.clone()))
    }

    #[inline(always)]
    fn memory(&self) -> Option<&'call Memory<T>> {
        // SAFETY: a call from SQL has an `flinfo`. Only `allocate` sets its `fn_extra`, with the
        // function's one `T`, and that is freed with `flinfo`, after the call.
        unsafe { (*(*self.call.info).flinfo).fn_extra.cast::<Memory<T>>().as_ref() }
    }

    #[cold]
    fn allocate(&self) -> &'call Memory<T> {
        let memory = Memory::<T> { watched: changing_arguments(self.call), entry: None.into() };
        // SAFETY: `fn_extra` belongs to the called function, and `flinfo` lives in that context.
        unsafe {
            let function = &mut *(*self.call.info).flinfo;
            let memory = PgMemoryContexts::For(function.fn_mcxt).leak_and_drop_on_delete(memory);
            function.fn_extra = memory.cast();
            &*memory
        }
    }
}

struct Memory<T> {
    /// The arguments that may differ from one row to the next.
    watched: Vec<Watched>,
    entry: RefCell<Option<Entry<T>>>,
}

struct Entry<T> {
    /// The bytes that each watched argument had when the value was made. `None` stands for NULL.
    copies: Vec<Option<Vec<u8>>>,
    value: T,
}

#[inline(never)]
fn are_same(call: Call, watched: &[Watched], copies: &[Option<Vec<u8>>]) -> bool {
    let mut pairs = watched.iter().zip(copies);
    pairs.all(|(watched, copy)| watched.read(call, |bytes| bytes == copy.as_deref()))
}

/// An argument, and how its type is stored.
struct Watched {
    index: usize,
    is_by_value: bool,
    /// Its size in bytes, or -1 if it begins with its own size.
    length: i16,
}

impl Watched {
    /// Passes the argument's contents to `receive`. Its address would not do, because the next row
    /// may have other contents in the same place.
    #[inline]
    fn read<R>(&self, call: Call, receive: impl Fn(Option<&[u8]>) -> R) -> R {
        let Some(datum) = call.datum(self.index) else { return receive(None) };
        // SAFETY: the datum is read in the way that its declared type is stored.
        unsafe {
            match (self.is_by_value, self.length) {
                (true, _) => receive(Some(&datum.value().to_ne_bytes())),
                (false, -1) => receive(Some(text::bytes(datum))),
                (false, length) => {
                    let length = length.try_into().expect("no argument is a C string");
                    receive(Some(std::slice::from_raw_parts(datum.cast_mut_ptr(), length)))
                }
            }
        }
    }
}

/// The arguments that are not constants in the query. `get_fn_expr_arg_stable` would not do: it
/// accepts a PL/pgSQL variable, which a loop may change.
fn changing_arguments(call: Call) -> Vec<Watched> {
    // SAFETY: an expression has a tag. The lookup is that of a type, and raises an error for none.
    unsafe {
        let may_change =
            |&index: &usize| call.expression(index).is_none_or(|e| (*e).type_ != NodeTag::T_Const);
        let watch = |index| {
            let (mut length, mut is_by_value) = (0, false);
            pg_sys::get_typlenbyval(call.field(index as i32 + 1).1, &mut length, &mut is_by_value);
            Watched { index, is_by_value, length }
        };
        (0..(*call.info).nargs as usize).filter(may_change).map(watch).collect()
    }
}
