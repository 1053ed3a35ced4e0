//! The checks at the end of a run, when the faults have stopped.

use std::collections::HashMap;

use fastrand::Rng;

use crate::World;
use crate::client::{Client, Plan, Stop};
use crate::kinds;
use crate::ledger::Verdict;
use crate::sites::{Role, Site};

pub fn audit(world: &World, site: &Site, mut rng: Rng) -> Verdict {
    site.databases().iter().try_for_each(|database| {
        every_kind_draws(world, site, database, &mut rng)?;
        if site.role == Role::Member {
            Ok(())
        } else {
            gapless_counters_have_no_gap(world, site, database)
        }
    })
}

fn every_kind_draws(world: &World, site: &Site, database: &'static str, rng: &mut Rng) -> Verdict {
    let mut client = Client::new(world, site, database, rng.fork());
    site.kinds().into_iter().try_for_each(|kind| {
        let plan = Plan { stumbles: false, statements: 1, ..Plan::random(kind, rng) };
        client.run(&plan).map_err(|stop| match stop {
            Stop::Refused => format!("{} takes no connection", site.name),
            Stop::Interrupted(e) => format!("{} did not recover on {}: {e}", kind.name, site.name),
            Stop::Violation(what) => what,
        })
    })
}

fn gapless_counters_have_no_gap(world: &World, site: &Site, database: &str) -> Verdict {
    let mut session = site.cluster().database(database).connect();
    let mut stored = HashMap::<String, Vec<u128>>::new();
    for id in session.column::<String>("SELECT id FROM invoices") {
        let (head, number) = kinds::split(&id).expect("an ID ends in digits");
        stored.entry(head.into()).or_default().push(number);
    }
    (0..kinds::GAPLESS_SCOPES).try_for_each(|scope| {
        let max_id: i64 = session.one(&format!(
            "SELECT coalesce(max(max_id), 0) FROM segid.segments
             WHERE name = 'gapless' AND scope = '{scope}'"
        ));
        let head = format!("G{scope}-");
        let series = site.series(database, kinds::named("gapless"), &head);
        world.ledger.check_gapless(
            &series,
            stored.remove(&head).unwrap_or_default(),
            max_id as u128,
        )
    })
}
