//! Text between the database's encoding and UTF-8, which all Rust code works in.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};

use pgrx::pg_sys::{self, Datum, MemoryContext};
use pgrx::varlena;

use super::memory;
use crate::error::{Error, Result};

const UTF8: i32 = pg_sys::pg_enc::PG_UTF8 as i32;

type Conversion = unsafe fn(*const c_char, i32, i32) -> *mut c_char;

pub fn decode(bytes: &[u8]) -> String {
    // A user's text may have a gigabyte, and is copied a few times on its way.
    memory::require(2 * bytes.len());
    String::from_utf8_lossy(&convert(bytes, pg_sys::pg_server_to_any)).into_owned()
}

pub fn encode(text: &str) -> CString {
    let encoded = convert(text.as_bytes(), pg_sys::pg_any_to_server);
    CString::new(encoded).expect("PostgreSQL's text holds no NUL")
}

/// Whether these bytes are `text` in the database's encoding.
pub fn is(bytes: &[u8], text: &str) -> bool {
    *convert(text.as_bytes(), pg_sys::pg_any_to_server) == *bytes
}

#[inline(always)]
fn convert(bytes: &[u8], by: Conversion) -> Cow<'_, [u8]> {
    if bytes.is_ascii() { bytes.into() } else { convert_slowly(bytes, by) }
}

#[inline(never)]
fn convert_slowly(bytes: &[u8], by: Conversion) -> Cow<'_, [u8]> {
    let length = bytes.len().try_into().expect("no text is as long as 2 GB");
    // SAFETY: it reads that many bytes, and returns either them or a new C string.
    unsafe {
        let converted = by(bytes.as_ptr().cast(), length, UTF8);
        if converted.cast_const() == bytes.as_ptr().cast() {
            return bytes.into();
        }
        CStr::from_ptr(converted).to_bytes().to_vec().into()
    }
}

/// # Safety
/// `pointer` must be a C string.
pub unsafe fn from_c(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    decode(unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

/// The bytes of a `text`, as the database encodes them, or of any other type of variable length.
///
/// # Safety
/// `datum` must be of such a type. It and the current memory context must outlive the result.
#[inline]
pub unsafe fn bytes<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: the caller's promise; what is compressed or stored apart is expanded first.
    unsafe {
        bytes_in_place(datum).unwrap_or_else(|| {
            varlena::varlena_to_byte_slice(pg_sys::pg_detoast_datum_packed(datum.cast_mut_ptr()))
        })
    }
}

/// As [`bytes`], but `None` if the value is compressed or stored apart.
///
/// # Safety
/// `datum` must be of a type of variable length, and must outlive the result.
#[inline]
pub unsafe fn bytes_in_place<'a>(datum: Datum) -> Option<&'a [u8]> {
    let text = datum.cast_mut_ptr();
    // SAFETY: the caller's promise.
    unsafe {
        let is_toasted = varlena::varatt_is_4b_c(text) || varlena::varatt_is_1b_e(text);
        (!is_toasted).then(|| varlena::varlena_to_byte_slice(text))
    }
}

unsafe extern "C" {
    /// Declared again to save the `sigsetjmp` that pgrx puts around each call.
    fn MemoryContextAllocExtended(context: MemoryContext, size: usize, flags: i32) -> *mut u8;
}

/// A new `text` in the current memory context, from UTF-8.
pub fn datum(utf8: &[u8]) -> Result<Datum> {
    // SAFETY: there is always a current context.
    unsafe { datum_in(pg_sys::CurrentMemoryContext, utf8) }
}

/// A new `text` in `context`, from UTF-8.
///
/// # Safety
/// `context` must be a valid memory context.
#[inline(always)]
pub unsafe fn datum_in(context: MemoryContext, utf8: &[u8]) -> Result<Datum> {
    // SAFETY: the caller's promise.
    unsafe { varlena_in(context, &convert(utf8, pg_sys::pg_any_to_server)) }
}

/// A new value of variable length in `context`, with these bytes.
///
/// # Safety
/// `context` must be a valid memory context.
#[inline(always)]
pub unsafe fn varlena_in(context: MemoryContext, bytes: &[u8]) -> Result<Datum> {
    const FLAGS: i32 = (pg_sys::MCXT_ALLOC_NO_OOM | pg_sys::MCXT_ALLOC_HUGE) as i32;
    /// The header of a `text` has 30 bits for its size.
    const LARGEST: usize = (1 << 30) - 1;
    let size = pg_sys::VARHDRSZ + bytes.len();
    if size > LARGEST {
        return Err(Error::OutOfMemory.into());
    }
    // SAFETY: with these flags an allocation that fails returns NULL and raises nothing. The
    // writes stay within `size`.
    unsafe {
        let text = MemoryContextAllocExtended(context, size, FLAGS);
        if text.is_null() {
            return Err(Error::OutOfMemory.into());
        }
        varlena::set_varsize_4b(text.cast(), size as i32);
        text.add(pg_sys::VARHDRSZ).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        Ok(text.into())
    }
}

/// A name as SQL.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A string as SQL, for a command that takes no parameters.
pub fn literal(string: &str) -> String {
    // SAFETY: it takes a C string and returns one.
    unsafe { from_c(pg_sys::quote_literal_cstr(encode(string).as_ptr())) }
}
