//! Comparing what a Rust function takes and returns with what the catalog declares for it.

use std::cell::RefCell;
use std::ptr::{self, null_mut};
use std::rc::Rc;

use pgrx::pg_sys::{self, Datum, Oid};

use crate::error::{Error, Result};
use crate::pg::{Local, text};

/// The names and types of the columns of a result.
pub type Columns = &'static [(&'static str, Oid)];

/// What a parameter of a Rust function stands for.
#[derive(Clone, Copy)]
pub enum Role {
    /// An argument of the SQL function, which may be declared with any of these types.
    Argument { kinds: &'static [Oid], is_lazy: bool },
    /// The memory of the call site.
    CallSite,
    /// The rows of a set-returning function.
    Rows(Columns),
    /// Something else that comes with the call, and that SQL does not declare.
    Context,
}

/// What a function returns.
#[derive(Clone, Copy)]
pub enum Shape {
    Value(Oid),
    Record(Columns),
    Set(Columns),
}

/// What a Rust function takes and returns.
pub struct Signature {
    parameters: &'static [(&'static str, Role)],
    result: Shape,
}

/// An argument as the Rust function takes it.
pub(super) struct Expected {
    pub name: &'static str,
    pub kinds: &'static [Oid],
    pub is_lazy: bool,
}

impl Signature {
    /// This runs at compile time, so a function that breaks one of its rules does not compile.
    pub const fn new(parameters: &'static [(&'static str, Role)], returned: Option<Shape>) -> Self {
        let (mut result, mut has_call_site, mut place) = (returned, false, 0);
        while place < parameters.len() {
            match parameters[place].1 {
                Role::CallSite => {
                    assert!(!has_call_site, "a function may take one CallSite only");
                    has_call_site = true;
                }
                Role::Rows(columns) => {
                    assert!(result.is_none(), "a function that takes Rows has no other result");
                    result = Some(Shape::Set(columns));
                }
                Role::Argument { .. } | Role::Context => {}
            }
            place += 1;
        }
        Self { parameters, result: result.expect("a function that returns () must take Rows") }
    }

    /// How many of the parameters before this place are arguments of the SQL function.
    pub const fn arguments_before(&self, mut place: usize) -> usize {
        let mut count = 0;
        while place > 0 {
            place -= 1;
            count += matches!(self.parameters[place].1, Role::Argument { .. }) as usize;
        }
        count
    }

    pub(super) fn arguments(&self) -> impl Iterator<Item = Expected> {
        self.parameters.iter().filter_map(|&(name, role)| match role {
            Role::Argument { kinds, is_lazy } => Some(Expected { name, kinds, is_lazy }),
            _ => None,
        })
    }

    fn accepts(&self, declared: &Declaration) -> bool {
        let mut expected = self.arguments();
        let arguments_fit = declared.arguments.iter().all(|argument| {
            expected.next().is_some_and(|expected| argument.is(expected.name, expected.kinds))
        });
        let columns_fit = |expected: Columns| {
            let mut pairs = declared.columns.iter().zip(expected);
            declared.columns.len() == expected.len()
                && pairs.all(|(column, &(name, kind))| column.is(name, &[kind]))
        };
        let result_fits = match self.result {
            Shape::Value(kind) => !declared.is_set && declared.result == kind,
            Shape::Record(columns) => {
                !declared.is_set && declared.result == pg_sys::RECORDOID && columns_fit(columns)
            }
            Shape::Set(columns) => declared.is_set && columns_fit(columns),
        };
        arguments_fit && result_fits
    }

    /// The signature as SQL would write it, for an error message.
    fn describe(&self) -> String {
        // SAFETY: each of these types is built in, and its name is a C string.
        let type_name = |kind: &Oid| unsafe { text::from_c(pg_sys::format_type_be(*kind)) };
        let field = |name: &str, kinds: &[Oid]| {
            format!("{name} {}", kinds.iter().map(type_name).collect::<Vec<_>>().join(" or "))
        };
        let list = |columns: Columns| {
            columns.iter().map(|&(name, kind)| field(name, &[kind])).collect::<Vec<_>>().join(", ")
        };
        let arguments: Vec<_> = self.arguments().map(|a| field(a.name, a.kinds)).collect();
        let result = match self.result {
            Shape::Value(kind) => type_name(&kind),
            Shape::Record(columns) => format!("({})", list(columns)),
            Shape::Set(columns) => format!("TABLE ({})", list(columns)),
        };
        format!("({}) RETURNS {result}", arguments.join(", "))
    }
}

/// An argument or a column as the catalog declares it.
#[derive(Clone)]
pub(super) struct Field {
    /// Empty if it has none.
    name: String,
    pub kind: Oid,
}

impl Field {
    fn is(&self, name: &str, kinds: &[Oid]) -> bool {
        kinds.contains(&self.kind) && (self.name.is_empty() || self.name == name)
    }
}

/// A function as the catalog declares it.
pub(super) struct Declaration {
    pub arguments: Vec<Field>,
    /// The OUT arguments. A function that has none has one column, of the type of its result.
    pub columns: Vec<Field>,
    result: Oid,
    is_set: bool,
}

impl Declaration {
    fn read(function: Oid) -> Self {
        let (mut arguments, mut columns) = (vec![], vec![]);
        let (mut kinds, mut names, mut modes) = (null_mut(), null_mut(), null_mut());
        // SAFETY: the first two lookups raise an error for an unknown function. The row is read
        // while it is pinned. Each array has `count` entries, unless it is NULL.
        unsafe {
            let (result, is_set) =
                (pg_sys::get_func_rettype(function), pg_sys::get_func_retset(function));
            let row = pg_sys::SearchSysCache1(PG_PROC, function.into());
            assert!(!row.is_null(), "the function was dropped during its call");
            let count = pg_sys::get_func_arg_info(row, &mut kinds, &mut names, &mut modes);
            pg_sys::ReleaseSysCache(row);
            for i in 0..count as usize {
                let name = (!names.is_null()).then(|| text::from_c(*names.add(i)));
                let field = Field { name: name.unwrap_or_default(), kind: *kinds.add(i) };
                let mode =
                    if modes.is_null() { pg_sys::PROARGMODE_IN } else { *modes.add(i) as u8 };
                if !matches!(mode, pg_sys::PROARGMODE_IN | pg_sys::PROARGMODE_VARIADIC) {
                    columns.push(field.clone());
                }
                if !matches!(mode, pg_sys::PROARGMODE_OUT | pg_sys::PROARGMODE_TABLE) {
                    arguments.push(field);
                }
            }
            if columns.is_empty() {
                columns.push(Field { name: String::new(), kind: result });
            }
            Self { arguments, columns, result, is_set }
        }
    }
}

const PG_PROC: i32 = pg_sys::SysCacheIdentifier::PROCOID as i32;

struct Accepted {
    function: Oid,
    signature: &'static Signature,
    declaration: Rc<Declaration>,
}

/// The declarations that have passed the check in this backend, so that a statement need not read
/// the catalog. The list is emptied whenever any function changes.
static ACCEPTED: Local<RefCell<Vec<Accepted>>> = Local(RefCell::new(Vec::new()));

/// The declaration of a function, or an error if it does not match the signature.
#[inline]
pub(super) fn declaration(function: Oid, signature: &'static Signature) -> Result<Rc<Declaration>> {
    let is_it = |it: &&Accepted| it.function == function && ptr::eq(it.signature, signature);
    let known = ACCEPTED.0.borrow().iter().find(is_it).map(|it| it.declaration.clone());
    known.map_or_else(|| check(function, signature), Ok)
}

#[cold]
fn check(function: Oid, signature: &'static Signature) -> Result<Rc<Declaration>> {
    listen_for_changes();
    let declaration = Rc::new(Declaration::read(function));
    if !signature.accepts(&declaration) {
        // SAFETY: it returns a C string for any OID.
        let function = unsafe { text::from_c(pg_sys::format_procedure_qualified(function)) };
        return Err(Error::WrongDeclaration { function, expected: signature.describe() }.into());
    }
    ACCEPTED.0.borrow_mut().push(Accepted {
        function,
        signature,
        declaration: declaration.clone(),
    });
    Ok(declaration)
}

fn listen_for_changes() {
    extern "C-unwind" fn changed(_: Datum, _cache: i32, _hash: u32) {
        ACCEPTED.0.borrow_mut().clear();
    }
    static LISTENING: std::sync::Once = std::sync::Once::new();
    // SAFETY: a library is never unloaded. The list is never borrowed across a call to PostgreSQL.
    LISTENING.call_once(|| unsafe {
        pg_sys::CacheRegisterSyscacheCallback(PG_PROC, Some(changed), Datum::null());
    });
}
