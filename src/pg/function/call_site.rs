//! What a call site remembers from one row to the next.
//!
//! A call site is one mention of a function in a running query or trigger. PostgreSQL gives each a
//! pointer of its own, `fn_extra`, which is NULL at first. Here it then becomes [`CHECKED`],
//! perhaps [`ASKED`], and at last the address of a [`Memory`].

use std::cell::{Ref, RefCell};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::without_provenance_mut;

use pgrx::pg_sys::panic::pgrx_extern_c_guard;
use pgrx::pg_sys::{self, MemoryContextCallback, NodeTag};

use super::arguments::Parameter;
use super::call::Call;
use super::signature::Role;
use crate::error::Result;
use crate::pg::text;

/// The function's declaration has been checked.
const CHECKED: *mut c_void = without_provenance_mut(1);
/// [`CallSite::is_first_call`] has been answered as well.
const ASKED: *mut c_void = without_provenance_mut(2);

impl Call<'_> {
    #[inline(always)]
    fn extra(self) -> *mut c_void {
        // SAFETY: a call from SQL has an `flinfo`.
        unsafe { (*(*self.info).flinfo).fn_extra }
    }

    #[inline(always)]
    fn set_extra(self, extra: *mut c_void) {
        // SAFETY: as above, and `fn_extra` belongs to the called function.
        unsafe { (*(*self.info).flinfo).fn_extra = extra };
    }

    /// Checks the function's declaration, unless this call site has already done so.
    #[inline(always)]
    pub(super) fn check_once(self) -> Result<()> {
        #[cold]
        #[inline(never)]
        fn check(call: Call) -> Result<()> {
            call.declaration().map(|_| call.set_extra(CHECKED))
        }
        if self.extra().is_null() { check(self) } else { Ok(()) }
    }
}

/// Lets a function keep a `T` for as long as its [`super::Lazy`] arguments stay the same.
pub struct CallSite<'call, T> {
    call: Call<'call>,
    kind: PhantomData<RefCell<T>>,
}

// SAFETY: a signature has this role at most once, so all calls of a function agree on `T`.
unsafe impl<'call, T: 'static> Parameter<'call> for CallSite<'call, T> {
    const ROLE: Role = Role::CallSite;

    #[inline(always)]
    unsafe fn take(call: Call<'call>, _: usize) -> Result<Self> {
        Ok(Self { call, kind: PhantomData })
    }
}

impl<'call, T: 'static> CallSite<'call, T> {
    /// The remembered value, if it was made from the arguments that this call has.
    #[inline(always)]
    pub fn recall(&self) -> Option<Ref<'call, T>> {
        let (call, memory) = (self.call, self.memory()?);
        Ref::filter_map(memory.entry.borrow(), |entry| {
            let entry = entry.as_ref()?;
            let is_same =
                memory.watched.is_empty() || are_same(call, &memory.watched, &entry.copies);
            is_same.then_some(&entry.value)
        })
        .ok()
    }

    /// Keeps a value that was made from this call's lazy arguments.
    pub fn remember(&self, value: T) -> Result<()> {
        let memory = self.memory().map_or_else(|| self.allocate(), Ok)?;
        let copy = |watched: &Watched| watched.read(self.call, |bytes| bytes.map(<[u8]>::to_vec));
        let copies = memory.watched.iter().map(copy).collect();
        // In a recursive call, the outer call may still be using the old value.
        if let Ok(mut entry) = memory.entry.try_borrow_mut() {
            *entry = Some(Entry { copies, value });
        }
        Ok(())
    }

    /// True once for each call site: when it first asks, if it has remembered nothing by then.
    #[inline]
    pub fn is_first_call(&self) -> bool {
        let is_first = self.call.extra() == CHECKED;
        if is_first {
            self.call.set_extra(ASKED);
        }
        is_first
    }

    #[inline(always)]
    fn memory(&self) -> Option<&'call Memory<T>> {
        let extra = self.call.extra();
        // SAFETY: any other `fn_extra` was made by `allocate`, with the function's one `T`. It is
        // freed with `flinfo`, after the call.
        (extra > ASKED).then(|| unsafe { &*extra.cast() })
    }

    #[cold]
    fn allocate(&self) -> Result<&'call Memory<T>> {
        unsafe extern "C-unwind" fn free<T>(memory: *mut c_void) {
            // SAFETY: this is the box made below, and a reset callback runs once. The guard keeps
            // a panic in the destructor of `T` from unwinding through PostgreSQL.
            unsafe { pgrx_extern_c_guard(|| drop(Box::from_raw(memory.cast::<Memory<T>>()))) };
        }
        let watched = changing_arguments(self.call)?;
        let memory = Box::into_raw(Box::new(Memory::<T> { watched, entry: RefCell::new(None) }));
        // SAFETY: the callback lives in the context that it is registered with, as `flinfo` does.
        unsafe {
            let context = (*(*self.call.info).flinfo).fn_mcxt;
            let callback: *mut MemoryContextCallback =
                pg_sys::MemoryContextAlloc(context, size_of::<MemoryContextCallback>()).cast();
            let (arg, next) = (memory.cast(), std::ptr::null_mut());
            callback.write(MemoryContextCallback { func: Some(free::<T>), arg, next });
            pg_sys::MemoryContextRegisterResetCallback(context, callback);
            self.call.set_extra(memory.cast());
            Ok(&*memory)
        }
    }
}

struct Memory<T> {
    /// The lazy arguments that may differ from one row to the next.
    watched: Vec<Watched>,
    entry: RefCell<Option<Entry<T>>>,
}

struct Entry<T> {
    /// The bytes that each watched argument had when the value was made. `None` stands for NULL.
    copies: Vec<Option<Vec<u8>>>,
    value: T,
}

#[inline(never)]
fn are_same(call: Call, watched: &[Watched], copies: &[Option<Vec<u8>>]) -> bool {
    let mut pairs = watched.iter().zip(copies);
    pairs.all(|(watched, copy)| watched.read(call, |bytes| bytes == copy.as_deref()))
}

/// An argument, and how its type is stored.
struct Watched {
    index: usize,
    is_by_value: bool,
    /// Its size in bytes, or -1 if it begins with its own size.
    length: i16,
}

impl Watched {
    /// Passes the argument's contents to `receive`. Its address would not do, because the next row
    /// may have other contents in the same place.
    #[inline]
    fn read<R>(&self, call: Call, receive: impl Fn(Option<&[u8]>) -> R) -> R {
        let Some(datum) = call.datum(self.index) else { return receive(None) };
        // SAFETY: the datum is read in the way that its declared type is stored.
        unsafe {
            match (self.is_by_value, self.length) {
                (true, _) => receive(Some(&datum.value().to_ne_bytes())),
                (false, -1) => receive(Some(text::bytes(datum))),
                (false, length) => {
                    let length = length.try_into().expect("no argument is a C string");
                    receive(Some(std::slice::from_raw_parts(datum.cast_mut_ptr(), length)))
                }
            }
        }
    }
}

/// The lazy arguments that are not constants in the query.
fn changing_arguments(call: Call) -> Result<Vec<Watched>> {
    let mut watched = vec![];
    if !call.signature.arguments().any(|argument| argument.is_lazy) {
        return Ok(watched);
    }
    let declaration = call.declaration()?;
    let pairs = declaration.arguments.iter().zip(call.signature.arguments());
    for (index, (declared, expected)) in pairs.enumerate() {
        if expected.is_lazy && !is_constant(call, index) {
            let (mut length, mut is_by_value) = (0, false);
            // SAFETY: a catalog lookup of a type that exists.
            unsafe { pg_sys::get_typlenbyval(declared.kind, &mut length, &mut is_by_value) };
            watched.push(Watched { index, is_by_value, length });
        }
    }
    Ok(watched)
}

/// `get_fn_expr_arg_stable` would not do: it accepts a PL/pgSQL variable, which a loop may change.
fn is_constant(call: Call, index: usize) -> bool {
    // SAFETY: a node is read as the type that its tag names, and a list up to its length.
    unsafe {
        let node = (*(*call.info).flinfo).fn_expr;
        if node.is_null() || (*node).type_ != NodeTag::T_FuncExpr {
            return false;
        }
        let Some(list) = (*node.cast::<pg_sys::FuncExpr>()).args.as_ref() else { return false };
        let cells = std::slice::from_raw_parts(list.elements, list.length as usize);
        cells.len() == (*call.info).nargs as usize
            && (*cells[index].ptr_value.cast::<pg_sys::Node>()).type_ == NodeTag::T_Const
    }
}
