//! One call of a SQL function.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::null_mut;

use pgrx::callconv::{Arg, ArgAbi};
use pgrx::pg_sys::{self, Datum, FunctionCallInfo, MemoryContext, NodeTag, Oid};
use pgrx::pgrx_sql_entity_graph::metadata::{
    ArgumentError, ReturnsError, ReturnsRef, SqlMappingRef, SqlTranslatable, TypeOrigin,
};

use crate::pg::column::Column;
use crate::pg::datum::show;
use crate::pg::row::Cells;
use crate::pg::text;

/// The running call. A function takes it as a last parameter, which SQL does not declare. Its
/// arguments can be read as the columns of a row.
///
/// Whatever points into the call's memory carries the lifetime `'call`, so it cannot be kept.
#[derive(Clone, Copy)]
pub struct Call<'call> {
    pub(in crate::pg) info: FunctionCallInfo,
    /// Where PostgreSQL expects the result. It lasts at least as long as the call.
    pub(in crate::pg) memory: MemoryContext,
    lifetime: PhantomData<&'call ()>,
}

// SAFETY: it reads no argument.
unsafe impl<'call> ArgAbi<'call> for Call<'call> {
    #[inline(always)]
    unsafe fn unbox_arg_unchecked(argument: Arg<'_, 'call>) -> Self {
        // SAFETY: the function has not begun, so the current context is its caller's.
        let (info, memory) = unsafe { (argument.unbox_unchecked(), pg_sys::CurrentMemoryContext) };
        Self { info, memory, lifetime: PhantomData }
    }

    #[inline(always)]
    fn is_virtual_arg() -> bool {
        true
    }
}

// SAFETY: it is no argument in SQL, and no result.
unsafe impl SqlTranslatable for Call<'_> {
    const TYPE_IDENT: &'static str = pgrx::pgrx_resolved_type!(Call);
    const TYPE_ORIGIN: TypeOrigin = TypeOrigin::External;
    const ARGUMENT_SQL: Result<SqlMappingRef, ArgumentError> = Ok(SqlMappingRef::Skip);
    const RETURN_SQL: Result<ReturnsRef, ReturnsError> = Err(ReturnsError::Datum);
}

// SAFETY: an argument is stored as its declared type is. The type of its expression would not do: an
// aggregate's may be a domain, and a client's fast-path call has none.
unsafe impl Cells for Call<'_> {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        let (mut kinds, mut count) = (null_mut(), 0);
        // SAFETY: a call from SQL has an `flinfo`, and its signature has `count` types.
        unsafe {
            pg_sys::get_func_signature((*(*self.info).flinfo).fn_oid, &mut kinds, &mut count);
            if !(1..=count).contains(&number) {
                return (None, Oid::INVALID);
            }
            (self.datum(number as usize - 1), *kinds.add(number as usize - 1))
        }
    }
}

/// The arguments of a function that is declared with `VARIADIC "any"`.
pub struct AnyArguments<'call>(pub Call<'call>);

// SAFETY: the type is that of the expression which gave the argument, or none if there is none.
unsafe impl Cells for AnyArguments<'_> {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        // SAFETY: a call from SQL has an `flinfo`. PostgreSQL checks the index.
        let kind = unsafe { pg_sys::get_fn_expr_argtype((*self.0.info).flinfo, number - 1) };
        (usize::try_from(number - 1).ok().and_then(|index| self.0.datum(index)), kind)
    }
}

impl Call<'_> {
    /// The argument at this index, unless it is NULL.
    #[inline]
    pub(super) fn datum(self, index: usize) -> Option<Datum> {
        // SAFETY: the call has `nargs` arguments.
        let argument = unsafe { (*self.info).args.as_slice((*self.info).nargs as usize) };
        argument.get(index).filter(|argument| !argument.isnull).map(|argument| argument.value)
    }

    /// The argument of this number as its type prints it, unless it is NULL.
    pub fn printed(self, number: i32) -> Option<String> {
        let (datum, kind) = self.field(number);
        // SAFETY: the datum is of that type.
        datum.map(|datum| unsafe { show(datum, kind) })
    }

    /// The names that the function was declared with. Those of OUT arguments come last.
    pub fn argument_names(self) -> Vec<String> {
        let (mut kinds, mut names, mut modes) = (null_mut(), null_mut(), null_mut());
        let cache = pg_sys::SysCacheIdentifier::PROCOID as i32;
        // SAFETY: the row is read while it is pinned. `names` is NULL or has `count` entries.
        unsafe {
            let row = pg_sys::SearchSysCache1(cache, (*(*self.info).flinfo).fn_oid.into());
            assert!(!row.is_null(), "the function was dropped during its call");
            let count = pg_sys::get_func_arg_info(row, &mut kinds, &mut names, &mut modes);
            pg_sys::ReleaseSysCache(row);
            let count = if names.is_null() { 0 } else { count as usize };
            (0..count).map(|index| text::from_c(*names.add(index))).collect()
        }
    }

    /// The expression that gives the argument at this index, if this is a plain call of a function.
    pub(super) fn expression(self, index: usize) -> Option<*mut pg_sys::Node> {
        // SAFETY: a node is read as the type that its tag names, and a list up to its length.
        unsafe {
            let node = (*(*self.info).flinfo).fn_expr;
            if node.is_null() || (*node).type_ != NodeTag::T_FuncExpr {
                return None;
            }
            let list = (*node.cast::<pg_sys::FuncExpr>()).args.as_ref()?;
            let cells = std::slice::from_raw_parts(list.elements, list.length as usize);
            Some(cells.get(index)?.ptr_value.cast())
        }
    }

    /// Whether the first argument is written as a column with the same number as this one.
    pub fn begins_with(self, column: &Column) -> bool {
        // SAFETY: a node is read as the type that its tag names.
        self.expression(0).is_some_and(|first| unsafe {
            (*first).type_ == NodeTag::T_Var
                && i32::from((*first.cast::<pg_sys::Var>()).varattno) == column.number
        })
    }

    /// Runs `work`, which allocates in the call's memory. After an error, the abort restores the
    /// outer context.
    pub(in crate::pg) fn in_memory<T>(self, work: impl FnOnce() -> T) -> T {
        // SAFETY: both contexts outlive this function.
        unsafe {
            let outer = pg_sys::MemoryContextSwitchTo(self.memory);
            let result = work();
            pg_sys::MemoryContextSwitchTo(outer);
            result
        }
    }

    /// Calls `action` when the call's memory is next reset or deleted. It must not fail.
    pub(in crate::pg) fn on_reset<F: Copy + FnOnce() + 'static>(self, action: F) {
        #[repr(C)]
        struct Callback<F>(pg_sys::MemoryContextCallback, F);
        const { assert!(align_of::<F>() <= 8, "PostgreSQL aligns memory to eight bytes") };

        unsafe extern "C-unwind" fn call<F: Copy + FnOnce()>(callback: *mut c_void) {
            // SAFETY: this is the `Callback` below, whose memory is freed only afterwards.
            unsafe { (*callback.cast::<Callback<F>>()).1() }
        }
        // SAFETY: the callback lives in the context that it is registered with.
        unsafe {
            let arg = pg_sys::MemoryContextAlloc(self.memory, size_of::<Callback<F>>());
            let header =
                pg_sys::MemoryContextCallback { func: Some(call::<F>), arg, next: null_mut() };
            arg.cast::<Callback<F>>().write(Callback(header, action));
            pg_sys::MemoryContextRegisterResetCallback(self.memory, arg.cast());
        }
    }
}
