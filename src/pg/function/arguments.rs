//! The parameters of a SQL function.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Oid};

use super::call::Call;
use super::signature::Role;
use crate::error::{Error, Result};
use crate::pg::datum::{FromDatum, show};
use crate::pg::text;

/// A type that a `#[sql_function]` can take.
///
/// # Safety
/// `ROLE` must describe all that the value relies on, because only that is checked.
pub unsafe trait Parameter<'call>: Sized {
    const ROLE: Role;

    /// # Safety
    /// The call's signature must have this parameter, after `index` arguments of the SQL function.
    unsafe fn take(call: Call<'call>, index: usize) -> Result<Self>;
}

/// A parameter that is an argument of the SQL function.
///
/// # Safety
/// `read` must be sound for a datum of any type in `KINDS`.
pub unsafe trait Argument: Sized {
    /// The types that it may be declared with.
    const KINDS: &'static [Oid];

    /// # Safety
    /// The call's signature must have this argument at `index`.
    unsafe fn read(call: Call, index: usize) -> Result<Self>;
}

// SAFETY: the role names the types that `read` accepts.
unsafe impl<'call, T: Argument> Parameter<'call> for T {
    const ROLE: Role = Role::Argument { kinds: T::KINDS, is_lazy: false };

    #[inline]
    unsafe fn take(call: Call<'call>, index: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { T::read(call, index) }
    }
}

// SAFETY: `T` reads datums of `T::KIND`.
unsafe impl<T: FromDatum> Argument for Option<T> {
    const KINDS: &'static [Oid] = &[T::KIND];

    #[inline]
    unsafe fn read(call: Call, index: usize) -> Result<Self> {
        // SAFETY: the caller's promise, and the declaration matches the signature.
        Ok(call.datum(index).map(|datum| unsafe { T::from_datum(datum) }))
    }
}

// SAFETY: it reads an `Option<T>`.
unsafe impl<T: FromDatum> Argument for T {
    const KINDS: &'static [Oid] = &[T::KIND];

    #[inline]
    unsafe fn read(call: Call, index: usize) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Option::read(call, index) }?.ok_or_else(|| must_not_be_null(call, index))
    }
}

#[cold]
fn must_not_be_null(call: Call, index: usize) -> Box<Error> {
    Error::Null(call.signature.arguments().nth(index).expect("it is an argument").name).into()
}

/// A scope, as its type prints it. SQL overloads the argument for three types.
pub struct Scope(String);

impl std::ops::Deref for Scope {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

// SAFETY: it reads the datum as the type that was declared.
unsafe impl Argument for Option<Scope> {
    const KINDS: &'static [Oid] = &[pg_sys::TEXTOID, pg_sys::INT8OID, pg_sys::UUIDOID];

    unsafe fn read(call: Call, index: usize) -> Result<Self> {
        let Some(datum) = call.datum(index) else { return Ok(None) };
        let kind = call.declaration()?.arguments[index].kind;
        // SAFETY: the type is the declared one.
        Ok(Some(Scope(unsafe { show(datum, kind) })))
    }
}

/// An argument that costs nothing until it is read.
///
/// A function that has a [`super::CallSite`] takes in this way the arguments that it makes its
/// remembered value from.
pub struct Lazy<'call, T> {
    call: Call<'call>,
    index: usize,
    kind: PhantomData<T>,
}

// SAFETY: the role names the types that `get` accepts.
unsafe impl<'call, T: Argument> Parameter<'call> for Lazy<'call, T> {
    const ROLE: Role = Role::Argument { kinds: T::KINDS, is_lazy: true };

    #[inline(always)]
    unsafe fn take(call: Call<'call>, index: usize) -> Result<Self> {
        Ok(Self { call, index, kind: PhantomData })
    }
}

impl<T: Argument> Lazy<'_, T> {
    pub fn get(&self) -> Result<T> {
        // SAFETY: the caller of `take` promised that the argument is at this index.
        unsafe { T::read(self.call, self.index) }
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        self.call.datum(self.index).is_none()
    }
}

impl<'call> Lazy<'call, String> {
    /// The text without a copy, if it is ASCII and is neither NULL, compressed nor stored apart.
    #[inline]
    pub fn as_ascii(&self) -> Option<&'call [u8]> {
        // SAFETY: the argument is a `text`, and it outlives the call.
        unsafe { text::bytes_in_place(self.call.datum(self.index)?) }.filter(|text| text.is_ascii())
    }
}
