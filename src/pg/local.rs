//! Statics for a process with one thread.

/// A static that belongs to this process. Unlike a thread-local, it costs no call to reach.
pub struct Local<T>(pub T);

// SAFETY: a backend has one thread.
unsafe impl<T> Sync for Local<T> {}
