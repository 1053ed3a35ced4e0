//! The area of shared memory. Whichever process needs it first sets it up, so the library need not
//! be preloaded.
//!
//! A small anchor in PostgreSQL's own shared memory holds the lock, and names the area, which is
//! dynamic shared memory.
//!
//! Nothing in the area may hold an address, such as a reference or a `String`. Another process would
//! follow it into memory of its own.

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::slice_from_raw_parts_mut;

use pgrx::pg_sys::{self, ConditionVariable, LWLock, LWLockMode};

use super::atomics::Atomics;
use super::births::Births;
use super::chunks::Chunks;
use super::evicted_table::{Chunk, Header};
use super::fixed_vec::FixedVec;
use super::horizons::Horizons;
use super::key::Secret;
use super::locked::{Eviction, Locked};
use super::queue::Queue;
use super::slots::{Slot, Slots};
use super::worker_table::WorkerTable;
use crate::VERSION;
use crate::counter::gate::Gate;
use crate::error::{Error, Result};
use crate::hash::Digest;
use crate::pg::clock::{self, Wait};
use crate::pg::{Local, random, settings};
use crate::time::Duration;

/// Its size and its first field are the same in every release, so that each can refuse another's.
#[repr(C)]
struct Anchor {
    /// The [`build`] of the library that set up the area. It is 0 until that is done.
    build: u64,
    handle: pg_sys::dsm_handle,
    capacity: usize,
    lock: LWLock,
    unused: [ConditionVariable; 2],
}

/// A condition variable for each [`Signal`].
struct Signals([ConditionVariable; 3]);

struct State {
    queue: Queue,
    workers: WorkerTable,
    chunks: Chunks,
    horizons: Horizons,
    births: Births,
    eviction: Eviction,
    slots_in_use: usize,
}

pub struct Shared {
    pub atomics: &'static Atomics,
    anchor: *mut Anchor,
    signals: *mut Signals,
    state: *mut State,
    gates: &'static [Gate],
    buckets: *mut [u32],
    slots: *mut [MaybeUninit<Slot>],
}

#[derive(Clone, Copy)]
pub enum Signal {
    /// A job was queued.
    Queued,
    /// A job has ended, or a worker has left.
    Ended,
    /// A database waits for a worker. The keeper listens for this.
    Unserved,
}

/// Attaches this process to shared memory, unless it already is.
pub fn get() -> Result<&'static Shared> {
    static ATTACHED: Local<Cell<Option<&'static Shared>>> = Local(Cell::new(None));
    if ATTACHED.0.get().is_none() {
        ATTACHED.0.set(Some(Box::leak(Box::new(attach()?))));
    }
    Ok(ATTACHED.0.get().expect("just set"))
}

impl Shared {
    /// Runs `work` under the lock. If it panics, the abort that follows releases the lock.
    pub fn with<T>(&self, work: impl FnOnce(&mut Locked) -> T) -> T {
        // SAFETY: the area stays mapped, and only the lock's holder has these references. Only
        // `FixedVec` changes `slots_in_use`, so that many slots have been written.
        unsafe {
            let lock = &raw mut (*self.anchor).lock;
            pg_sys::LWLockAcquire(lock, LWLockMode::LW_EXCLUSIVE);
            let State { queue, workers, chunks, horizons, births, eviction, slots_in_use } =
                &mut *self.state;
            let in_use = FixedVec::new(slots_in_use, &mut *self.slots);
            let slots = Slots::new(in_use, &mut *self.buckets, self.gates);
            let result =
                work(&mut Locked { queue, workers, horizons, births, slots, chunks, eviction });
            pg_sys::LWLockRelease(lock);
            result
        }
    }

    pub fn send(&self, signal: Signal) {
        // SAFETY: the variable was initialised with the area.
        unsafe { pg_sys::ConditionVariableBroadcast(&raw mut (*self.signals).0[signal as usize]) };
    }

    /// Calls `find` under the lock, and again at each signal, until it finds something or
    /// `patience` runs out. A cancel ends the wait.
    pub fn wait<T>(
        &self,
        signal: Signal,
        patience: Duration,
        mut find: impl FnMut(&mut Locked) -> Option<T>,
    ) -> Option<T> {
        let event = if matches!(signal, Signal::Ended) { Wait::Refill } else { Wait::Idle }.event();
        // SAFETY: as in `send`. The sleep is cancelled below, or else by the abort.
        unsafe {
            let variable = &raw mut (*self.signals).0[signal as usize];
            pg_sys::ConditionVariablePrepareToSleep(variable);
            let found = self.with(&mut find).or_else(|| {
                clock::wait_up_to(patience, |milliseconds| {
                    pg_sys::ConditionVariableTimedSleep(variable, milliseconds, event);
                    self.with(&mut find)
                })
            });
            pg_sys::ConditionVariableCancelSleep();
            found
        }
    }
}

/// Tells this library from all whose shared memory may differ. Rust promises no layout from one
/// compiler to the next.
fn build() -> u64 {
    let sizes = [size_of::<State>(), size_of::<Slot>(), size_of::<Chunk>()];
    let digest = Digest(0).text(VERSION).text(env!("SEGID_COMPILER"));
    sizes.into_iter().fold(digest, |digest, size| digest.number(size as i64)).0 | 1
}

/// The size of the area, and where its six parts begin.
fn plan(capacity: usize) -> (usize, [usize; 6]) {
    fn part<T>(count: usize) -> Layout {
        Layout::array::<T>(count).expect("the capacity is bounded")
    }
    let parts = [
        part::<Atomics>(1),
        part::<Signals>(1),
        part::<State>(1),
        part::<Gate>(capacity),
        part::<u32>(capacity),
        part::<Slot>(capacity),
    ];
    // An area in PostgreSQL's preallocated space is less aligned than a mapped one, but is so in
    // every process alike. So there is room to align its start.
    let mut end = 0_usize;
    let offsets = parts.map(|part| {
        let offset = end.next_multiple_of(part.align());
        end = offset + part.size();
        offset
    });
    (end + align_of::<Gate>(), offsets)
}

/// This needs a large stack frame. Inlined into [`attach`], it would cost every connection a
/// millisecond.
#[inline(never)]
fn initialise(state: &mut MaybeUninit<State>) {
    let mut header = Header::default();
    header.secret = Secret([random::next(), random::next()]);
    state.write(State {
        queue: Queue::default(),
        workers: WorkerTable::default(),
        // SAFETY: this is the area's one state.
        chunks: unsafe { Chunks::new(header) },
        horizons: Horizons::default(),
        births: Births::default(),
        eviction: Eviction::default(),
        slots_in_use: 0,
    });
}

fn attach() -> Result<Shared> {
    // `AddinShmemInitLock`, a macro that has this place in PostgreSQL 15 to 18.
    const ADD_IN_LOCK: usize = 21;
    let settings_are_sound = settings::check();

    // SAFETY: the anchor is read and written under the add-in lock, and is marked ready only when
    // all of the area is. Its parts lie where `plan` says; zeroes are valid gates and buckets.
    unsafe {
        let add_in_lock = &raw mut (*pg_sys::MainLWLockArray.add(ADD_IN_LOCK)).lock;
        pg_sys::LWLockAcquire(add_in_lock, LWLockMode::LW_EXCLUSIVE);
        let mut found = false;
        let anchor: *mut Anchor =
            pg_sys::ShmemInitStruct(c"segid".as_ptr(), size_of::<Anchor>(), &mut found).cast();
        if !found {
            anchor.write_bytes(0, 1);
        }
        let is_first = (*anchor).build == 0;
        let refusal = match is_first {
            true => settings_are_sound.err(),
            false => ((*anchor).build != build()).then(|| Error::LibraryReplaced.into()),
        };
        if let Some(refusal) = refusal {
            pg_sys::LWLockRelease(add_in_lock);
            return Err(refusal);
        }

        let capacity = if is_first { settings::max_counters() } else { (*anchor).capacity };
        let (size, offsets) = plan(capacity);
        let area = if is_first {
            pg_sys::dsm_create(size, 0)
        } else {
            pg_sys::dsm_attach((*anchor).handle)
        };
        assert!(!area.is_null(), "a pinned area is gone");
        pg_sys::dsm_pin_mapping(area);
        let start = pg_sys::dsm_segment_address(area).cast::<u8>();
        let start = start.add(start.align_offset(align_of::<Gate>()));
        let [atomics, signals, state, gates, buckets, slots] =
            offsets.map(|offset| start.add(offset));
        if is_first {
            start.write_bytes(0, offsets[5]);
            atomics.cast::<Atomics>().write(Atomics::default());
            initialise(&mut *state.cast());
            pg_sys::LWLockInitialize(&raw mut (*anchor).lock, pg_sys::LWLockNewTrancheId());
            let Signals(variables) = &mut *signals.cast();
            variables.iter_mut().for_each(|variable| pg_sys::ConditionVariableInit(variable));
            pg_sys::dsm_pin_segment(area);
            ((*anchor).handle, (*anchor).capacity) = (pg_sys::dsm_segment_handle(area), capacity);
            (*anchor).build = build();
        }
        pg_sys::LWLockRelease(add_in_lock);
        pg_sys::LWLockRegisterTranche((*anchor).lock.tranche.into(), c"segid".as_ptr());

        Ok(Shared {
            atomics: &*atomics.cast(),
            anchor,
            signals: signals.cast(),
            state: state.cast(),
            gates: std::slice::from_raw_parts(gates.cast(), capacity),
            buckets: slice_from_raw_parts_mut(buckets.cast(), capacity),
            slots: slice_from_raw_parts_mut(slots.cast(), capacity),
        })
    }
}
