//! What PostgreSQL runs when it loads the library.

use super::{invalidation, settings};

pgrx::pg_module_magic!();

#[pgrx::pg_guard]
extern "C-unwind" fn _PG_init() {
    // A panic is how an ordinary error travels. pgrx's hook would take a backtrace of each.
    std::panic::set_hook(Box::new(|_| ()));
    settings::define();
    invalidation::listen();
}
