//! Carrying out an alteration: stopping the counters, having the rule judge, and moving them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::options::checked_sample;
use crate::catalog::generators::{self, Definition};
use crate::catalog::journal::{Action, Entry};
use crate::catalog::segments::{self, Address, RowHash};
use crate::catalog::{Catalog, reservations, scopes};
use crate::counter::shared::key::CounterKey;
use crate::counter::{adjust, inspect};
use crate::error::{Error, Result, excerpt};
use crate::generator::{
    Change, Circumstances, Counts, Generator, MAX_SCOPE_BYTES, Reservation, Settings, Spec,
};
use crate::number::Position;
use crate::pg::datum::Day;
use crate::pg::lock::Mode;
use crate::pg::{clock, random};
use crate::{gapless, interrupt};

/// A counter that no other transaction can move.
pub struct Stopped {
    scope: String,
    period: Day,
    /// How far its row, or else a reservation, says that it has got.
    max_id: Position,
    row_hash: Option<RowHash>,
}

impl Stopped {
    /// The counters of one scope, or else of all, whose locks the caller has. `of_scope` gives the
    /// definition that a scope draws under.
    fn all<'a>(
        catalog: &Catalog,
        name: &str,
        scope: Option<&str>,
        of_scope: impl Fn(&str) -> &'a Generator,
    ) -> Result<Vec<Self>> {
        gapless::write_all(catalog, name, scope)?;
        let mut all = BTreeMap::new();
        for (row, row_hash) in segments::with_hashes(catalog, name, scope)? {
            all.insert((row.scope, row.period), (row.max_id, row_hash));
        }
        for reservation in reservations::read(catalog, name, scope)? {
            if of_scope(&reservation.scope).owns(&reservation) {
                let Reservation { scope, period, last, .. } = reservation;
                // Without its hash, no saved positions count as unused.
                let (max_id, row_hash) =
                    all.entry((scope, Day::of(period))).or_insert((last, None));
                (*max_id, *row_hash) = (last.max(*max_id), None);
            }
        }
        let stopped =
            |((scope, period), (max_id, row_hash))| Self { scope, period, max_id, row_hash };
        Ok(all
            .into_iter()
            .map(stopped)
            .filter(|counter| counter.scope.len() <= MAX_SCOPE_BYTES)
            .collect())
    }

    /// Those of a scope that the caller has locked, which draws under `definition`.
    pub fn of_scope(catalog: &Catalog, definition: &Definition, scope: &str) -> Result<Vec<Self>> {
        let generator = &definition.generator;
        Self::all(catalog, generator.name(), Some(scope), |_| generator)
    }

    fn key(&self, catalog: &Catalog, generator: &Generator) -> CounterKey {
        CounterKey::new(catalog, generator, &self.scope, self.period)
    }

    /// Stops all draws from it, and returns the last position that may have been used.
    fn withdraw(&self, catalog: &Catalog, generator: &Generator) -> Result<Position> {
        adjust::withdraw(&self.key(catalog, generator), self.max_id, self.row_hash)
    }

    /// Deletes its row, and returns the last position that may have been used.
    fn delete(&self, catalog: &Catalog, generator: &Generator) -> Result<Position> {
        let used = self.withdraw(catalog, generator)?;
        let key = self.key(catalog, generator);
        segments::delete(catalog, key.address())?;
        reservations::delete_covered(catalog, generator, key.address(), used).map(|_| used)
    }

    /// The entry that keeps the journal's earlier ones from explaining the numbers of a later counter.
    fn last_entry<'a>(&'a self, generator: &'a Generator, note: String) -> Entry<'a> {
        Entry::new(Action::DropCounter, &generator.spec, &self.scope, self.period, note)
    }

    pub fn remove(&self, catalog: &Catalog, generator: &Generator) -> Result<()> {
        let used = self.delete(catalog, generator)?;
        self.last_entry(generator, format!("dropped at {used}")).record()
    }

    /// Ends it with its series. The journal keeps the range of its numbers, for the audit.
    fn end(&self, catalog: &Catalog, generator: &Generator) -> Result<Position> {
        let began = segments::began_after(catalog, self.key(catalog, generator).address())?;
        let first = began.unwrap_or(generator.before_start()).saturating_add(1);
        let used = self.delete(catalog, generator)?;
        let entry = self.last_entry(generator, format!("ended by an alteration at {used}"));
        let mut entry = entry.of_ended(generator.present());
        entry.explain(first.value()..=used.value())?;
        entry.record().map(|()| used)
    }
}

/// An alteration that the rule has allowed, of one scope or of all that have no settings.
pub struct Alteration {
    old: Rc<Definition>,
    new: Definition,
    change: Change,
    counters: Vec<Stopped>,
}

impl Alteration {
    pub fn judge(
        catalog: &Catalog,
        old: Rc<Definition>,
        new: &Generator,
        restarts: bool,
        counters: Vec<Stopped>,
    ) -> Result<Self> {
        let is_hub = catalog.has_members();
        if restarts && is_hub {
            return Err(Error::RestartRefused("this database has members").into());
        }
        let given = Circumstances { restarts, is_used: !counters.is_empty(), is_hub };
        let (spec, change) = old.generator.alter(new, given)?;
        let new = Definition::new(Generator::compile(spec)?, old.origin, true)?;
        let alteration = Self { old, new, change, counters };
        alteration.refuse_count_beyond_limit(catalog).map(|()| alteration)
    }

    pub fn spec(&self) -> &Spec {
        &self.new.generator.spec
    }

    fn refuse_count_beyond_limit(&self, catalog: &Catalog) -> Result<()> {
        if self.change != (Change::NewSeries { restarts: false }) {
            return Ok(());
        }
        let limit = self.new.generator.limit();
        let carried = self.carry(|counter| {
            let next =
                inspect::state(&counter.key(catalog, &self.old.generator))?.next(counter.row_hash);
            Ok(next.map_or(counter.max_id, |next| next - 1))
        })?;
        match carried.values().flat_map(Counts::values).max().map(|count| count.value()) {
            Some(value) if value >= limit => {
                Err(Error::CountDoesNotFit { name: self.spec().name.clone(), value, limit }.into())
            }
            _ => Ok(()),
        }
    }

    /// The counts of each scope after the alteration, given the last position that each counter used.
    fn carry(
        &self,
        mut used: impl FnMut(&Stopped) -> Result<Position>,
    ) -> Result<BTreeMap<&str, Counts>> {
        let (old, new, now) = (&self.old.generator, &self.new.generator, clock::now());
        let today = [self.old.today(now)?, self.new.today(now)?];
        let mut counts = BTreeMap::<&str, Counts>::new();
        for counter in &self.counters {
            interrupt::check();
            let (scope, used) =
                (if new.spec.scoped { &*counter.scope } else { "" }, used(counter)?);
            let count =
                counts.entry(scope).or_default().entry(counter.period.date()).or_insert(used);
            *count = used.max(*count);
        }
        // A generator that gets scopes has no counter to pass its count to.
        counts.retain(|scope, _| new.spec.scoped != scope.is_empty());
        Ok(counts
            .into_iter()
            .map(|(scope, counts)| (scope, old.carry(new, self.change, &counts, today)))
            .collect())
    }

    /// Moves the counters. Values that this server has reserved and not issued are taken back.
    pub fn apply(&self, catalog: &Catalog) -> Result<()> {
        let (old, new) = (&self.old.generator, &self.new.generator);
        match self.change {
            Change::Free | Change::Afresh => Ok(()),
            Change::Safe => self.counters.iter().try_for_each(|counter| {
                let (used, key) = (counter.withdraw(catalog, old)?, counter.key(catalog, old));
                segments::set(catalog, key.address(), used)?;
                if old.spec.start == new.spec.start {
                    return Ok(());
                }
                // The audit of a counter that has issued a number goes on beginning where it did.
                let began = segments::began_after(catalog, key.address())?;
                let began = Some(began.unwrap_or(old.before_start())).filter(|&began| began < used);
                let began = began.unwrap_or(used.max(new.before_start()));
                segments::set_began_after(catalog, key.address(), began)
            }),
            Change::LongerReset | Change::NewSeries { .. } => {
                for (scope, counts) in self.carry(|counter| counter.end(catalog, old))? {
                    for (period, count) in counts {
                        let at = Address { name: old.name(), scope, period: Day::of(period) };
                        segments::set(catalog, at, count)?;
                        segments::set_began_after(catalog, at, count.max(new.before_start()))?;
                    }
                }
                Ok(())
            }
        }
    }
}

/// Alters a generator whose row the caller has locked. Each scope that has settings is judged by
/// itself, and nothing changes unless all pass.
pub fn of_generator(
    catalog: &Catalog,
    old: Rc<Definition>,
    new: &Generator,
    restarts: bool,
) -> Result<()> {
    let name = old.generator.name();
    let in_scope = |scope: &str, cause| Box::new(Error::InScope { scope: excerpt(scope), cause });
    let mut own = vec![];
    for (scope, settings) in scopes::all(catalog, &old.generator.spec)? {
        let before = scopes::definition(catalog, &old, &scope)?;
        let check = |after| {
            checked_sample(catalog, &after, Some(&before.generator), Some(&scope)).map(|_| after)
        };
        let after =
            new.with_settings(&settings).and_then(check).map_err(|why| in_scope(&scope, why))?;
        own.push((scope, settings.own, before, after));
    }
    let is_free = !restarts
        && old.generator.is_free_change(new)
        && own.iter().all(|(_, _, before, after)| before.generator.is_free_change(after));

    let (mut stopped, mut is_used) = (BTreeMap::<String, Vec<Stopped>>::new(), true);
    if !is_free {
        catalog.generator_lock(name).take(Mode::Exclusive);
        let of_scope = |wanted: &str| {
            let found = own.binary_search_by(|(scope, ..)| scope.as_str().cmp(wanted));
            &found.map_or(&old, |index| &own[index].2).generator
        };
        let all = Stopped::all(catalog, name, None, of_scope)?;
        is_used = !all.is_empty();
        for counter in all {
            interrupt::check();
            stopped.entry(counter.scope.clone()).or_default().push(counter);
        }
    }
    let mut of_scopes = vec![];
    for (scope, overrides, before, after) in own {
        let (restarts, counters) =
            (restarts && overrides.format.is_none(), stopped.remove(&scope).unwrap_or_default());
        let judged = Alteration::judge(catalog, before, &after, restarts, counters);
        of_scopes.push((judged.map_err(|why| in_scope(&scope, why))?, scope, overrides));
    }
    let of_rest = Alteration::judge(
        catalog,
        old.clone(),
        new,
        restarts,
        stopped.into_values().flatten().collect(),
    )?;

    let mut spec = of_rest.spec().clone();
    // The journal's entries about series that have ended have the nonce, so then it must stay.
    let has_ended = |one: &Alteration| one.old.generator.present() > 0;
    let has_past = has_ended(&of_rest) || of_scopes.iter().any(|(one, ..)| has_ended(one));
    if of_rest.change == Change::Afresh && !is_used && !has_past {
        // That gives the counters new keys too, and keeps the history short.
        (spec.nonce, spec.history) = (random::next() as i64, old.generator.spec.history.clone());
    }
    of_rest.apply(catalog)?;
    for (alteration, scope, overrides) in of_scopes {
        if alteration.change != Change::Free || spec.nonce != old.generator.spec.nonce {
            alteration.apply(catalog)?;
            scopes::write(catalog, &spec, &scope, &Settings::new(overrides, alteration.spec()))?;
        }
    }
    generators::update(catalog, &spec).map(drop)
}
