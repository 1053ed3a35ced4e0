//! Unpredictable numbers.

use std::cell::RefCell;

use super::Local;

/// A call to the generator costs far more than a draw, so it fills many words at once.
static POOL: Local<RefCell<Vec<u64>>> = Local(RefCell::new(Vec::new()));

#[inline]
pub fn next() -> u64 {
    let mut pool = POOL.0.borrow_mut();
    pool.pop().unwrap_or_else(|| refill(&mut pool))
}

#[cold]
fn refill(pool: &mut Vec<u64>) -> u64 {
    let mut words = vec![0; 512];
    // SAFETY: it writes that many bytes.
    let is_filled = unsafe {
        pgrx::pg_sys::pg_strong_random(words.as_mut_ptr().cast(), size_of_val(&words[..]))
    };
    assert!(is_filled, "could not generate random values");
    *pool = words;
    pool.pop().expect("just filled")
}
