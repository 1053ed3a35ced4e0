//! Parallel queries that leave no slot for another background worker.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::Cluster;

/// Runs `meanwhile` while parallel queries take each slot that is free, or becomes so. They are all
/// asking for one by the time it begins.
pub fn while_slots_are_taken<T>(cluster: &Cluster, meanwhile: impl FnOnce() -> T) -> T {
    let force = if cluster.major() == 15 { "force_parallel_mode" } else { "debug_parallel_query" };
    let mut observer = cluster.connect();
    let slots: usize = observer.text("SHOW max_worker_processes").parse().unwrap();
    let options =
        format!("-c {force}=on -c max_parallel_workers={slots} -c application_name=taker");
    observer.run(
        "CREATE OR REPLACE FUNCTION process_id() RETURNS int
         LANGUAGE internal VOLATILE PARALLEL SAFE AS 'pg_backend_pid'",
    );
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let takers: Vec<_> = (0..slots)
            .map(|_| {
                let mut session = cluster.database("postgres").connect_with(&options);
                // A query that got no worker returns soon, and tries again.
                let (pid, is_over) = (session.pid(), &is_over);
                let take = format!(
                    "SELECT pg_sleep(CASE process_id() WHEN {pid} THEN 0.005 ELSE 600 END)"
                );
                scope.spawn(move || {
                    while !is_over.load(SeqCst) {
                        _ = session.try_run(&take)
                    }
                })
            })
            .collect();
        let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(meanwhile));
        is_over.store(true, SeqCst);
        crate::wait_until("the parallel queries end", || {
            observer.run("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'taker'");
            takers.iter().all(|taker| taker.is_finished())
        });
        result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
