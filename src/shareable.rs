//! Which types may be put in shared memory.

use std::num::NonZeroU64;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

pub use segid_macros::Shareable;

use crate::hash::Digest;

/// A type whose bytes mean the same in every process. Derive it; the derive checks each field.
///
/// # Safety
/// The type must hold no address: no reference, pointer, function, `Box`, `Vec` or `String`.
/// Another process would follow that address into memory of its own.
#[diagnostic::on_unimplemented(
    message = "`{Self}` may not be put in shared memory",
    note = "add `#[derive(Shareable)]` to it, unless it holds an address"
)]
pub unsafe trait Shareable {
    /// A hash of the type's declaration, and of those of its parts. One compiler lays out two types
    /// alike if their hashes are equal.
    const LAYOUT: i64;
}

/// Computes [`Shareable::LAYOUT`] from the names that a type declares and the layouts of its parts.
pub const fn layout<T>(names: &str, mut parts: &[i64]) -> i64 {
    let mut digest = Digest(size_of::<T>() as u64).number(align_of::<T>() as i64).text(names);
    while let [part, rest @ ..] = parts {
        (digest, parts) = (digest.number(*part), rest);
    }
    digest.0 as i64
}

macro_rules! shareable_numbers {
    ($($type:ty),*) => {$(
        // SAFETY: it is a plain number.
        unsafe impl Shareable for $type {
            const LAYOUT: i64 = layout::<Self>(stringify!($type), &[]);
        }
    )*};
}

shareable_numbers!(bool, u8, u16, u32, u64, usize, i32, i64, NonZeroU64);
shareable_numbers!(AtomicBool, AtomicI64, AtomicU64, pgrx::pg_sys::Oid);

// SAFETY: it holds only a tag and a `T`.
unsafe impl<T: Shareable> Shareable for Option<T> {
    const LAYOUT: i64 = layout::<Self>("Option", &[T::LAYOUT]);
}

// SAFETY: it holds only its items.
unsafe impl<T: Shareable, const N: usize> Shareable for [T; N] {
    const LAYOUT: i64 = layout::<Self>("array", &[T::LAYOUT]);
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::Shareable;

    /// The layout of `Outer`, among these declarations.
    macro_rules! layout_of {
        ($($item:item)*) => {{
            $(#[allow(dead_code)] #[derive(Shareable)] $item)*
            Outer::LAYOUT
        }};
    }

    #[test]
    fn every_change_of_a_declaration_changes_the_layout_even_at_the_same_size() {
        let layouts = [
            layout_of!(
                struct Outer {
                    a: i64,
                    b: i64,
                }
            ),
            layout_of!(
                struct Outer {
                    b: i64,
                    a: i64,
                }
            ),
            layout_of!(
                struct Outer {
                    a: i64,
                    c: i64,
                }
            ),
            layout_of!(
                struct Outer {
                    a: i64,
                    b: u64,
                }
            ),
            layout_of!(
                struct Outer {
                    a: i64,
                    b: [i32; 2],
                }
            ),
            layout_of!(
                #[repr(C)]
                struct Outer {
                    a: i64,
                    b: i64,
                }
            ),
            layout_of!(
                struct Outer(Option<Inner>);
                enum Inner {
                    A,
                    B,
                }
            ),
            layout_of!(
                struct Outer(Option<Inner>);
                enum Inner {
                    B,
                    A,
                }
            ),
            layout_of!(
                struct Outer(Option<Inner>);
                enum Inner {
                    A = 1,
                    B = 0,
                }
            ),
            layout_of!(
                enum Outer {
                    A(u8),
                    B,
                }
            ),
            layout_of!(
                enum Outer {
                    A,
                    B(u8),
                }
            ),
        ];
        assert_eq!(HashSet::from(layouts).len(), layouts.len());
    }

    #[test]
    fn comments_and_visibility_leave_the_layout_as_it_is() {
        let commented = layout_of!(
            struct Outer {
                #[doc = "A comment."]
                pub a: i64,
            }
        );
        assert_eq!(
            commented,
            layout_of!(
                struct Outer {
                    a: i64,
                }
            )
        );
    }
}
