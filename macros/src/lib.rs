//! The attributes and derives of segid. They only write down what a declaration says; the code
//! that acts on it is in `src/pg/function/` and `src/shareable.rs`.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, FnArg, ItemFn, Pat, ReturnType, parse_macro_input, parse_quote};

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

/// Lets a type be put in shared memory, provided that each of its fields may be.
#[proc_macro_derive(Shareable)]
pub fn shareable(item: TokenStream) -> TokenStream {
    let DeriveInput { attrs, ident, mut generics, data, .. } = parse_macro_input!(item);
    let representation = attrs.iter().filter(|attribute| attribute.path().is_ident("repr"));
    let mut names = quote!(#(#representation)* #ident).to_string();
    // A struct counts as one variant that has no name.
    let variants = match data {
        Data::Struct(data) => vec![(quote!(), data.fields)],
        Data::Enum(data) => Vec::from_iter(data.variants.into_iter().map(|variant| {
            let (name, number) = (variant.ident, variant.discriminant.map(|(_, number)| number));
            (quote!(#name #number), variant.fields)
        })),
        Data::Union(_) => panic!("a union cannot be shared"),
    };
    let mut kinds = vec![];
    for (variant, fields) in variants {
        let field_names = fields.members();
        names += &quote!(#variant (#(#field_names),*)).to_string();
        kinds.extend(fields.into_iter().map(|field| field.ty));
    }
    for kind in &kinds {
        let bound = parse_quote!(#kind: crate::shareable::Shareable);
        generics.make_where_clause().predicates.push(bound);
    }
    let (parameters, arguments, bounds) = generics.split_for_impl();
    quote! {
        // SAFETY: it is made of nothing but its fields, and the bounds make each of them shareable.
        #[allow(unsafe_code)]
        unsafe impl #parameters crate::shareable::Shareable for #ident #arguments #bounds {
            const LAYOUT: i64 = crate::shareable::layout::<Self>(
                #names,
                &[#(<#kinds as crate::shareable::Shareable>::LAYOUT),*],
            );
        }
    }
    .into()
}
