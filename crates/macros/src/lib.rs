//! Optional sugar over plain functions. Use it through the `mcp-strata` crate.

use proc_macro::TokenStream;
use quote::quote;
use syn::{Expr, ExprLit, ItemFn, Lit, LitStr, Meta, parse_macro_input};

/// Turns an async function into one that returns a `Tool`, named after the function and described
/// by its doc comment. `#[tool(name = "…")]` gives it another name.
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut function = parse_macro_input!(item as ItemFn);
    let ident = function.sig.ident.clone();
    let mut name = ident.to_string().trim_start_matches("r#").to_owned();
    let parser = syn::meta::parser(|option| {
        if !option.path.is_ident("name") {
            return Err(option
                .error("the only option is `name`; set the rest on the `Tool` that this returns"));
        }
        name = option.value()?.parse::<LitStr>()?.value();
        Ok(())
    });
    parse_macro_input!(options with parser);

    let (docs, others): (Vec<_>, _) =
        std::mem::take(&mut function.attrs).into_iter().partition(|a| a.path().is_ident("doc"));
    function.attrs = others;
    let lines = docs.iter().filter_map(|doc| match &doc.meta {
        Meta::NameValue(pair) => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value()),
            _ => None,
        },
        _ => None,
    });
    let lines: Vec<_> =
        lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect();
    let description = lines.join("\n").trim().to_owned();
    if description.is_empty() {
        let problem = "a tool needs a doc comment, which tells the model what it does";
        return syn::Error::new(ident.span(), problem).to_compile_error().into();
    }
    let visibility = std::mem::replace(&mut function.vis, syn::Visibility::Inherited);
    quote! {
        #(#docs)*
        #visibility fn #ident() -> ::mcp_strata::Tool {
            #function
            ::mcp_strata::Tool::new(#name, #description, #ident)
        }
    }
    .into()
}
