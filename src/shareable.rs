//! Which types may be put in shared memory.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

pub use segid_macros::Shareable;

/// A type whose bytes mean the same in every process. Derive it; the derive checks each field.
///
/// # Safety
/// The type must hold no address: no reference, pointer, function, `Box`, `Vec` or `String`.
/// Another process would follow that address into memory of its own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` may not be put in shared memory",
    note = "add `#[derive(Shareable)]` to it, unless it holds an address"
)]
pub unsafe trait Shareable {}

macro_rules! shareable_numbers {
    ($($type:ty),*) => {$(
        // SAFETY: it is a plain number.
        unsafe impl Shareable for $type {}
    )*};
}

shareable_numbers!(bool, u8, u16, u32, u64, usize, i32, i64, NonZeroU64);
shareable_numbers!(AtomicBool, AtomicI64, AtomicU64, pgrx::pg_sys::Oid);

// SAFETY: it holds only a tag and a `T`.
unsafe impl<T: Shareable> Shareable for Option<T> {}

// SAFETY: it holds only its items.
unsafe impl<T: Shareable, const N: usize> Shareable for [T; N] {}
