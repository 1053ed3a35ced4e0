//! Heavyweight locks. Their waits show in `pg_locks`, end on cancel, and are checked for deadlocks.

use pgrx::pg_sys::{self, LOCKTAG, LockTagType, Oid};

use super::transaction;
use crate::hash::Digest;

/// The advisory locks of SQL have 1 or 2 here, so no user can take one of ours.
const CLASS: u16 = 0x5e61;

#[derive(Clone, Copy)]
#[repr(i32)]
pub enum Mode {
    /// Of a table, what writing a row takes.
    Shared = pg_sys::RowExclusiveLock as i32,
    Exclusive = pg_sys::ExclusiveLock as i32,
}

#[derive(Clone, Copy)]
pub struct Lock(LOCKTAG);

impl Lock {
    pub fn table(table: Oid) -> Self {
        Self::new(LockTagType::LOCKTAG_RELATION, [super::database().into(), table.into(), 0], 0)
    }

    /// What a process takes to connect. Dropping, renaming or copying the database keeps it out.
    pub fn database(database: Oid) -> Self {
        let fields = [0, pg_sys::DatabaseRelationId.into(), database.into()];
        Self::new(LockTagType::LOCKTAG_OBJECT, fields, 0)
    }

    /// A lock on a name, among those that belong to `table`.
    pub fn name(table: Oid, name: &str) -> Self {
        let fields = [super::database().into(), table.into(), Digest(0).text(name).0 as u32];
        Self::new(LockTagType::LOCKTAG_ADVISORY, fields, CLASS)
    }

    /// The one lock that all databases share. Open what the work needs before taking it.
    ///
    /// It is a page lock, of no table. Citus takes an advisory lock to be held until commit, and
    /// would cancel two transactions that each waited a moment for the other as a deadlock.
    pub fn server() -> Self {
        Self::new(LockTagType::LOCKTAG_PAGE, [0; 3], 0)
    }

    fn new(kind: LockTagType::Type, [a, b, c]: [u32; 3], class: u16) -> Self {
        Self(LOCKTAG {
            locktag_field1: a,
            locktag_field2: b,
            locktag_field3: c,
            locktag_field4: class,
            locktag_type: kind as u8,
            locktag_lockmethodid: pg_sys::DEFAULT_LOCKMETHOD as u8,
        })
    }

    /// Takes it until the transaction ends, and learns of what its last holder changed.
    /// It must not be called within [`Self::during`] of the same lock.
    pub fn take(self, mode: Mode) {
        // PostgreSQL lists each open savepoint that takes a lock, and searches that list whenever
        // one ends. An outer one's hold lasts long enough.
        if !self.is_held(mode as i32) {
            self.acquire(mode);
        }
        super::invalidation::accept();
    }

    pub fn during<T>(self, mode: Mode, work: impl FnOnce() -> T) -> T {
        self.acquire(mode);
        let result = work();
        self.release(mode);
        result
    }

    /// [`Self::during`] as [`Mode::Exclusive`], unless that would wait.
    pub fn if_free<T>(self, work: impl FnOnce() -> T) -> Option<T> {
        self.try_acquire(Mode::Exclusive).then(|| {
            let result = work();
            self.release(Mode::Exclusive);
            result
        })
    }

    /// Runs `work` under the lock as [`Mode::Shared`], unless that would wait. For a worker, which
    /// ends on an error in `work` and releases the lock then.
    pub(super) fn if_free_outside_transaction<T>(self, work: impl FnOnce() -> T) -> Option<T> {
        // SAFETY: the tag is complete, and the session will own the lock.
        let result = unsafe { pg_sys::LockAcquire(&self.0, Mode::Shared as i32, true, true) };
        (result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL).then(|| {
            let result = work();
            // SAFETY: as above.
            unsafe { pg_sys::LockRelease(&self.0, Mode::Shared as i32, true) };
            result
        })
    }

    /// Waits until it could be taken as [`Mode::Shared`]. Returns whether there was a wait.
    pub fn wait(self) -> bool {
        let is_busy = !self.try_acquire(Mode::Shared);
        if is_busy {
            self.acquire(Mode::Shared);
        }
        self.release(Mode::Shared);
        is_busy
    }

    fn acquire(self, mode: Mode) {
        transaction::assert_open();
        // SAFETY: the tag is complete, and the transaction will own the lock.
        unsafe { pg_sys::LockAcquire(&self.0, mode as i32, false, false) };
    }

    /// Takes the lock unless that would wait. Returns whether it was taken.
    fn try_acquire(self, mode: Mode) -> bool {
        transaction::assert_open();
        // SAFETY: the tag is complete, and the transaction will own the lock.
        let result = unsafe { pg_sys::LockAcquire(&self.0, mode as i32, false, true) };
        result != pg_sys::LockAcquireResult::LOCKACQUIRE_NOT_AVAIL
    }

    fn release(self, mode: Mode) {
        // SAFETY: the tag is complete. PostgreSQL only warns if the lock is not held.
        unsafe { pg_sys::LockRelease(&self.0, mode as i32, false) };
    }

    /// Whether this process keeps others from taking it as [`Mode::Shared`].
    pub fn is_mine(self) -> bool {
        (pg_sys::ShareLock..=pg_sys::AccessExclusiveLock).any(|mode| self.is_held(mode as i32))
    }

    fn is_held(self, mode: i32) -> bool {
        // SAFETY: the tag is complete.
        unsafe {
            #[cfg(any(feature = "pg15", feature = "pg16"))]
            return pg_sys::LockHeldByMe(&self.0, mode);
            #[cfg(any(feature = "pg17", feature = "pg18"))]
            return pg_sys::LockHeldByMe(&self.0, mode, false);
        }
    }
}

/// Whether this transaction keeps others from a generator, or from a table of PostgreSQL's catalog
/// or of segid's. A weak lock does so too, once another process has queued behind it.
pub fn blocks_a_catalog() -> bool {
    transaction::assert_open();
    // SAFETY: the copy of the lock table has that many entries, and lasts until it is freed here.
    unsafe {
        let schemas = [
            pg_sys::PG_CATALOG_NAMESPACE.into(),
            pg_sys::get_namespace_oid(c"segid".as_ptr(), true),
        ];
        let is_of_catalog = |tag: LOCKTAG| match tag.locktag_type.into() {
            LockTagType::LOCKTAG_RELATION => {
                schemas.contains(&pg_sys::get_rel_namespace(tag.locktag_field2.into()))
            }
            kind => kind == LockTagType::LOCKTAG_ADVISORY && tag.locktag_field4 == CLASS,
        };
        let all = pg_sys::GetLockStatusData();
        let locks = std::slice::from_raw_parts((*all).locks, (*all).nelements as usize);
        let parts =
            |t: LOCKTAG| (t.locktag_type, t.locktag_field1, t.locktag_field2, t.locktag_field3);
        let is_awaited = |tag| {
            locks.iter().any(|other| other.waitLockMode != 0 && parts(other.locktag) == parts(tag))
        };
        let mut own = locks
            .iter()
            .filter(|lock| lock.pid == pg_sys::MyProcPid && is_of_catalog(lock.locktag));
        let blocks =
            own.any(|lock| lock.holdMask >> pg_sys::ShareLock != 0 || is_awaited(lock.locktag));
        pg_sys::pfree((*all).locks.cast());
        blocks
    }
}
