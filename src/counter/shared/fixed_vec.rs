//! A vector in memory that was set aside for it. It touches no page that it does not use.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

pub struct FixedVec<'a, T> {
    length: &'a mut usize,
    items: &'a mut [MaybeUninit<T>],
}

impl<'a, T> FixedVec<'a, T> {
    /// # Safety
    /// The first `length` items must be initialised.
    pub unsafe fn new(length: &'a mut usize, items: &'a mut [MaybeUninit<T>]) -> Self {
        Self { length, items }
    }

    pub fn is_full(&self) -> bool {
        *self.length == self.items.len()
    }

    /// Returns the index of the new item. Panics if the vector is full.
    pub fn push(&mut self, item: T) -> usize {
        self.items[*self.length].write(item);
        *self.length += 1;
        *self.length - 1
    }
}

impl<T> Deref for FixedVec<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the caller of `new`, or else `push`, has initialised that many items.
        unsafe { self.items[..*self.length].assume_init_ref() }
    }
}

impl<T> DerefMut for FixedVec<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above.
        unsafe { self.items[..*self.length].assume_init_mut() }
    }
}
