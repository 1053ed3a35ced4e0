//! The functions of PostgreSQL that nearly every transaction needs, called through less code.
//!
//! pgrx gives each function of `pg_sys` its own copy of the guard that turns an error into a panic.
//! After the wait for a commit, the processor has to fetch each copy from memory again, which takes
//! longer than most of the calls do. The functions here share one copy, or need none. Otherwise they
//! are those of `pg_sys`, and the crate does not compile if a signature differs.

#![allow(non_snake_case, clippy::too_many_arguments)] // They are declared as PostgreSQL has them.

use std::ffi::{c_char, c_int, c_void};

use pgrx::pg_sys::*;

#[inline(never)]
unsafe fn guard(call: &mut dyn FnMut()) {
    // SAFETY: `call` calls one C function, and has nothing to drop.
    unsafe { ffi::pg_guard_ffi_boundary(call) }
}

/// Declares functions that may raise an error.
macro_rules! guarded {
    ($(fn $name:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)?;)*) => {$(
        #[inline]
        pub(super) unsafe fn $name($($argument: $kind),*) $(-> $result)? {
            unsafe extern "C-unwind" {
                fn $name($($argument: $kind),*) $(-> $result)?;
            }
            let mut result = std::mem::MaybeUninit::uninit();
            // SAFETY: the caller keeps the function's own rules. If the guard returns, the call has
            // returned too, and so has written the result.
            unsafe {
                guard(&mut || _ = result.write($name($($argument),*)));
                result.assume_init()
            }
        }
        const _: unsafe fn($($kind),*) $(-> $result)? = pgrx::pg_sys::$name;
    )*};
}

/// Declares functions that never raise one.
macro_rules! unguarded {
    ($(fn $name:ident($($argument:ident: $kind:ty),* $(,)?) $(-> $result:ty)?;)*) => {$(
        unsafe extern "C" {
            pub(super) fn $name($($argument: $kind),*) $(-> $result)?;
        }
        const _: unsafe fn($($kind),*) $(-> $result)? = pgrx::pg_sys::$name;
    )*};
}

unguarded! {
    fn ActiveSnapshotSet() -> bool;
    fn GetCurrentSubTransactionId() -> SubTransactionId;
    fn GetCurrentTransactionStartTimestamp() -> TimestampTz;
    fn GetHeapamTableAmRoutine() -> *const TableAmRoutine;
    fn GetUserIdAndSecContext(user: *mut Oid, context: *mut c_int);
    fn IsInParallelMode() -> bool;
    fn IsTransactionState() -> bool;
    fn MemoryContextRegisterResetCallback(context: MemoryContext, call: *mut MemoryContextCallback);
    fn SPI_fnumber(shape: TupleDesc, name: *const c_char) -> c_int;
    fn SPI_gettypeid(shape: TupleDesc, number: c_int) -> Oid;
    fn SetUserIdAndSecContext(user: Oid, context: c_int);
    fn list_member_oid(list: *const List, oid: Oid) -> bool;
}

guarded! {
    fn AcceptInvalidationMessages();
    fn CheckCmdReplicaIdentity(relation: Relation, command: CmdType::Type);
    fn CommandCounterIncrement();
    fn GetCatalogSnapshot(table: Oid) -> Snapshot;
    fn GetCurrentCommandId(is_used: bool) -> CommandId;
    fn LockAcquire(tag: *const LOCKTAG, mode: LOCKMODE, for_session: bool, at_once: bool)
        -> LockAcquireResult::Type;
    fn LockRelease(tag: *const LOCKTAG, mode: LOCKMODE, for_session: bool) -> bool;
    fn MemoryContextAlloc(context: MemoryContext, size: Size) -> *mut c_void;
    fn RegisterSnapshot(snapshot: Snapshot) -> Snapshot;
    fn RelationGetIndexList(relation: Relation) -> *mut List;
    fn RelationGetNumberOfBlocksInFork(relation: Relation, fork: ForkNumber::Type) -> BlockNumber;
    fn ReleaseBuffer(buffer: Buffer);
    fn SPI_getbinval(row: HeapTuple, shape: TupleDesc, number: c_int, is_null: *mut bool) -> Datum;
    fn ScanKeyInit(
        key: ScanKey, column: AttrNumber, strategy: StrategyNumber, compare: RegProcedure,
        value: Datum,
    );
    fn UnregisterSnapshot(snapshot: Snapshot);
    fn get_fn_expr_argtype(function: *mut FmgrInfo, index: c_int) -> Oid;
    fn heap_copytuple(row: HeapTuple) -> HeapTuple;
    fn heap_deform_tuple(row: HeapTuple, shape: TupleDesc, values: *mut Datum, nulls: *mut bool);
    fn heap_fetch(
        table: Relation, snapshot: Snapshot, row: HeapTuple, buffer: *mut Buffer, keeps_pin: bool,
    ) -> bool;
    fn heap_form_tuple(shape: TupleDesc, values: Array<Datum>, nulls: Array<bool>) -> HeapTuple;
    fn heap_modify_tuple_by_cols(
        row: HeapTuple, shape: TupleDesc, count: c_int, numbers: Array<c_int>, values: Array<Datum>,
        nulls: Array<bool>,
    ) -> HeapTuple;
    fn heap_page_prune_opt(table: Relation, buffer: Buffer);
    fn list_free(list: *mut List);
    fn relation_close(relation: Relation, mode: LOCKMODE);
    fn systable_beginscan(
        table: Relation, index: Oid, is_indexed: bool, snapshot: Snapshot, count: c_int,
        keys: ScanKey,
    ) -> SysScanDesc;
    fn systable_endscan(scan: SysScanDesc);
    fn systable_getnext(scan: SysScanDesc) -> HeapTuple;
    fn try_relation_open(relation: Oid, mode: LOCKMODE) -> Relation;
}

#[cfg(feature = "pg15")]
guarded! {
    fn heap_update(
        table: Relation, old: ItemPointer, new: HeapTuple, command: CommandId, check: Snapshot,
        waits: bool, failure: *mut TM_FailureData, mode: *mut LockTupleMode::Type,
    ) -> TM_Result::Type;
}

#[cfg(not(feature = "pg15"))]
guarded! {
    fn heap_update(
        table: Relation, old: ItemPointer, new: HeapTuple, command: CommandId, check: Snapshot,
        waits: bool, failure: *mut TM_FailureData, mode: *mut LockTupleMode::Type,
        indexes: *mut TU_UpdateIndexes::Type,
    ) -> TM_Result::Type;
}

#[cfg(any(feature = "pg15", feature = "pg16"))]
type Array<T> = *mut T;
#[cfg(any(feature = "pg17", feature = "pg18"))]
type Array<T> = *const T;
