//! The arguments of a function that is declared `VARIADIC "any"`.

use pgrx::pg_sys::{self, Datum, NodeTag, Oid};

use super::column::Column;
use super::function::expansion::{Call, Parameter, Role};
use super::row::Cells;
use crate::error::Result;

/// All the arguments of a call, to be read as the columns of a row.
pub struct Variadic<'call>(Call<'call>);

// SAFETY: it relies on no declared type, since it asks for that of each argument.
unsafe impl<'call> Parameter<'call> for Variadic<'call> {
    const ROLE: Role = Role::Argument { kinds: &[pg_sys::ANYOID], is_lazy: false };

    unsafe fn take(call: Call<'call>, _: usize) -> Result<Self> {
        Ok(Self(call))
    }
}

// SAFETY: the type is that of the expression which gave the argument, or none if there is none.
unsafe impl Cells for Variadic<'_> {
    fn field(&self, number: i32) -> (Option<Datum>, Oid) {
        // SAFETY: a call from SQL has an `flinfo`. PostgreSQL checks the index.
        let kind = unsafe { pg_sys::get_fn_expr_argtype((*self.0.info).flinfo, number - 1) };
        (usize::try_from(number - 1).ok().and_then(|index| self.0.datum(index)), kind)
    }
}

impl Variadic<'_> {
    /// Whether the first argument is written as a column with the same number as this one.
    pub fn begins_with(&self, column: &Column) -> bool {
        // SAFETY: a node is read as the type that its tag names, and a list is never empty.
        unsafe {
            let call = (*(*self.0.info).flinfo).fn_expr;
            if call.is_null() || (*call).type_ != NodeTag::T_FuncExpr {
                return false;
            }
            let Some(arguments) = (*call.cast::<pg_sys::FuncExpr>()).args.as_ref() else {
                return false;
            };
            let first = (*arguments.elements).ptr_value;
            (*first.cast::<pg_sys::Node>()).type_ == NodeTag::T_Var
                && i32::from((*first.cast::<pg_sys::Var>()).varattno) == column.number
        }
    }
}
