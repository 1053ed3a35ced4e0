//! The attributes and derives of segid. They only write down what a declaration says; the code
//! that acts on it is in `src/pg/function/`.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, FnArg, ItemFn, Pat, ReturnType, parse_macro_input};

/// Exports a Rust function as the C function `segid_<name>`, for `sql/` to declare.
#[proc_macro_attribute]
pub fn sql_function(_: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let (name, lifetimes) = (&function.sig.ident, &function.sig.generics);
    let (symbol, info_symbol) = (format!("segid_{name}"), format!("pg_finfo_segid_{name}"));
    let ReturnType::Type(_, returned) = &function.sig.output else {
        panic!("a SQL function returns a Result");
    };
    let parameters = function.sig.inputs.iter().map(|input| {
        let FnArg::Typed(parameter) = input else { panic!("a SQL function has no self") };
        let Pat::Ident(binding) = &*parameter.pat else { panic!("a parameter needs a name") };
        let (name, kind) = (binding.ident.to_string(), &parameter.ty);
        quote!((#name, <#kind as Parameter<'_>>::ROLE))
    });
    let places = 0..function.sig.inputs.len();

    quote! {
        // SQL has named arguments with defaults, so a long list of them is no burden.
        #[allow(clippy::too_many_arguments)]
        #function

        #[allow(unsafe_code)]
        const _: () = {
            use crate::pg::function::expansion::*;

            #[allow(clippy::extra_unused_lifetimes)]
            const fn signature #lifetimes () -> Signature {
                Signature::new(&[#(#parameters),*], <#returned as Returned>::SHAPE)
            }
            static SIGNATURE: Signature = signature();

            #[unsafe(export_name = #info_symbol)]
            extern "C" fn info() -> &'static Pg_finfo_record {
                &Pg_finfo_record { api_version: 1 }
            }

            #[unsafe(export_name = #symbol)]
            unsafe extern "C-unwind" fn entry(info: FunctionCallInfo) -> Datum {
                // SAFETY: PostgreSQL calls this, and this frame has nothing to drop. The signature
                // was made from the very types that the function takes and returns.
                unsafe {
                    enter(info, &SIGNATURE, |call| {
                        let result = self::#name(#(
                            Parameter::take(call, const { signature().arguments_before(#places) })?
                        ),*);
                        Returned::into_datum(result, call)
                    })
                }
            }
        };
    }
    .into()
}

/// Makes a struct a row of a function's result. Its fields are the columns, in order.
#[proc_macro_derive(Record)]
pub fn record(item: TokenStream) -> TokenStream {
    let DeriveInput { ident, generics, data, .. } = parse_macro_input!(item);
    let Data::Struct(record) = data else { panic!("a record is a struct") };
    let fields: Vec<_> = record.fields.members().collect();
    let kinds = record.fields.iter().map(|field| &field.ty);
    quote! {
        impl #generics crate::pg::function::Record for #ident #generics {
            const COLUMNS: &'static [(&'static str, crate::pg::Oid)] =
                &[#((stringify!(#fields), <#kinds as crate::pg::datum::SqlType>::KIND)),*];

            fn values(&self) -> Vec<&dyn crate::pg::datum::ToDatum> {
                vec![#(&self.#fields),*]
            }
        }
    }
    .into()
}
