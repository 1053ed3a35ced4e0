//! What a call site remembers from one row to the next, in `fn_extra`.

use std::cell::{Ref, RefCell};
use std::ffi::c_void;

use pgrx::pg_sys::{self, NodeTag, Oid};

use super::call::Call;
use super::text;

/// In `fn_extra`, in place of NULL or a memo.
const ASKED: *mut c_void = std::ptr::without_provenance_mut(1);

/// A value that was made from some of a call's arguments.
struct Memo<T> {
    /// The first of those arguments. The rest follow it.
    first: usize,
    /// Their types; empty if they are all constants.
    kinds: Vec<Oid>,
    entry: RefCell<Option<Entry<T>>>,
}

struct Entry<T> {
    arguments: Vec<Option<Vec<u8>>>,
    value: T,
}

impl<T> Memo<T> {
    /// The value, if it was made from the arguments that `call` has.
    #[inline]
    fn get(&self, call: &Call) -> Option<Ref<'_, T>> {
        Ref::filter_map(self.entry.borrow(), |entry| {
            let entry = entry.as_ref()?;
            (self.kinds.is_empty() || self.matches(call, entry)).then_some(&entry.value)
        })
        .ok()
    }

    fn set(&self, call: &Call, value: T) {
        let copy = |i| self.with_argument(call, i, |bytes| bytes.map(<[u8]>::to_vec));
        let arguments = (0..self.kinds.len()).map(copy).collect();
        // In a recursive call, the outer one may be using the entry.
        if let Ok(mut entry) = self.entry.try_borrow_mut() {
            *entry = Some(Entry { arguments, value });
        }
    }

    #[inline(never)]
    fn matches(&self, call: &Call, entry: &Entry<T>) -> bool {
        let mut kept = entry.arguments.iter().enumerate();
        kept.all(|(i, kept)| self.with_argument(call, i, |bytes| bytes == kept.as_deref()))
    }

    fn with_argument<R>(&self, call: &Call, i: usize, look: impl Fn(Option<&[u8]>) -> R) -> R {
        let Some(datum) = call.datum(self.first + i) else { return look(None) };
        // SAFETY: each datum is read as its declared type.
        unsafe {
            match self.kinds[i] {
                pg_sys::TEXTOID => look(Some(text::bytes(datum))),
                pg_sys::UUIDOID => look(Some(&*datum.cast_mut_ptr::<[u8; 16]>())),
                _ => look(Some(&datum.value().to_ne_bytes())),
            }
        }
    }
}

impl Call {
    /// What this call site has remembered for these very arguments.
    #[inline]
    pub fn recall<T: 'static>(&self) -> Option<Ref<'_, T>> {
        self.memo::<T>()?.get(self)
    }

    /// Keeps a value made from the arguments from `first` on. A function may use one `T` only.
    pub fn remember<T: 'static>(&self, first: usize, value: T) {
        if self.memo::<T>().is_none() {
            self.install::<T>(first);
        }
        self.memo().expect("just installed").set(self, value);
    }

    /// Whether this is the first time that the call site asks, and it has remembered nothing.
    pub fn is_first(&self) -> bool {
        // SAFETY: `fn_extra` is ours.
        let extra = unsafe { &mut (*(*self.0).flinfo).fn_extra };
        let is_first = extra.is_null();
        if is_first {
            *extra = ASKED;
        }
        is_first
    }

    #[inline]
    fn memo<T>(&self) -> Option<&Memo<T>> {
        // SAFETY: any other `fn_extra` is a `Memo<T>` that lasts as long as `flinfo`.
        unsafe {
            let extra = (*(*self.0).flinfo).fn_extra;
            (extra > ASKED).then(|| &*extra.cast())
        }
    }

    #[cold]
    fn install<T>(&self, first: usize) {
        unsafe extern "C-unwind" fn free<T>(memo: *mut c_void) {
            // SAFETY: this is the box made below, and a reset callback runs once.
            drop(unsafe { Box::from_raw(memo.cast::<Memo<T>>()) });
        }
        let kinds = if self.are_constant(first) { vec![] } else { self.kinds().split_off(first) };
        // SAFETY: the callback lives in the context that it is registered with, as `flinfo` does.
        unsafe {
            let function = (*self.0).flinfo;
            let size = size_of::<pg_sys::MemoryContextCallback>();
            let callback: *mut pg_sys::MemoryContextCallback =
                pg_sys::MemoryContextAllocZero((*function).fn_mcxt, size).cast();
            let memo =
                Box::into_raw(Box::new(Memo::<T> { first, kinds, entry: RefCell::new(None) }));
            (*callback).func = Some(free::<T>);
            (*callback).arg = memo.cast();
            pg_sys::MemoryContextRegisterResetCallback((*function).fn_mcxt, callback);
            (*function).fn_extra = memo.cast();
        }
    }

    /// `get_fn_expr_arg_stable` would not do: it accepts a PL/pgSQL variable.
    fn are_constant(&self, first: usize) -> bool {
        // SAFETY: a node is read as the type that its tag names, and a list up to its length.
        unsafe {
            let count = (*self.0).nargs as usize;
            let node = (*(*self.0).flinfo).fn_expr;
            if node.is_null() || (*node).type_ != NodeTag::T_FuncExpr {
                return first >= count;
            }
            let Some(list) = (*node.cast::<pg_sys::FuncExpr>()).args.as_ref() else { return true };
            let cells = std::slice::from_raw_parts(list.elements, list.length as usize);
            let tag = |cell: &pg_sys::ListCell| (*cell.ptr_value.cast::<pg_sys::Node>()).type_;
            cells.len() == count && cells[first..].iter().all(|cell| tag(cell) == NodeTag::T_Const)
        }
    }
}
