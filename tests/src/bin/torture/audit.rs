//! The checks at the end of a run, when the faults have stopped.

use std::collections::HashMap;

use fastrand::Rng;

use crate::World;
use crate::client::{Client, Plan, Stop};
use crate::kinds::{self, Kind, Numbering, Source};
use crate::ledger::Verdict;
use crate::sites::Site;

pub fn audit(world: &World, site: &Site, mut rng: Rng) -> Verdict {
    site.databases().iter().try_for_each(|database| {
        every_kind_draws(world, site, database, &mut rng)?;
        let mut gapless = site.kinds().into_iter().filter(|kind| kind.source == Source::Gapless);
        gapless.try_for_each(|kind| {
            counters_have_no_gap(world, site, database, kind)?;
            segid_finds_nothing(site, database, kind)
        })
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

/// Counts the stored rows, and trusts neither the journal nor `segid.audit`.
fn counters_have_no_gap(world: &World, site: &Site, database: &str, kind: &Kind) -> Verdict {
    let (mut session, name) = (site.cluster().database(database).connect(), kind.name);
    let mut stored = HashMap::<String, Vec<u128>>::new();
    for id in session.column::<Option<String>>(&format!("SELECT id FROM {name}")) {
        let id = id.ok_or_else(|| format!("a row of {name} on {} has no number", site.name))?;
        let (head, number) = kinds::split(&id).expect("an ID ends in digits");
        stored.entry(head.into()).or_default().push(number);
    }
    (0..kinds::GAPLESS_SCOPES).try_for_each(|scope| {
        let max_id: i64 = session.one(&format!(
            "SELECT coalesce(max(max_id), 0) FROM segid.segments
             WHERE name = '{name}' AND scope = '{scope}'"
        ));
        let head = format!("G{scope}-");
        let series = site.series(database, kind, &head);
        world.ledger.check_gapless(
            &series,
            stored.remove(&head).unwrap_or_default(),
            max_id as u128,
        )
    })
}

/// No client deletes a row or supplies a number, so even an explained finding is a fault.
fn segid_finds_nothing(site: &Site, database: &str, kind: &Kind) -> Verdict {
    if kind.numbering == Numbering::Call {
        return Ok(());
    }
    let audit = format!("SELECT * FROM segid.audit('{}') LIMIT 5", kind.generator);
    match site.cluster().database(database).connect().text(&audit).as_str() {
        "" => Ok(()),
        findings => Err(format!("the audit of {kind:?} on {} finds:\n{findings}", site.name)),
    }
}
