//! What PostgreSQL runs when it loads the library.

use super::{invalidation, settings, transaction};

pgrx::pg_module_magic!();

#[pgrx::pg_guard]
extern "C-unwind" fn _PG_init() {
    // A panic is how an ordinary error travels. pgrx's hook would take a backtrace of each.
    std::panic::set_hook(Box::new(|_| ()));
    crate::interrupt::CHECK.get_or_init(|| transaction::check_for_interrupts);
    settings::define();
    invalidation::listen();
}
