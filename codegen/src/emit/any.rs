//! The enums that hold the params or the result of any method.

use proc_macro2::TokenStream;
use quote::quote;

use super::{
    Plan, doc,
    names::{method_name, type_name},
};
use crate::shapes::Method;

pub fn enums(plan: &Plan) -> TokenStream {
    let methods = plan.model.shapes.methods.iter();
    let (requests, notifications): (Vec<_>, Vec<_>) =
        methods.partition(|(_, method)| method.result.is_some());
    let any_request = calls(quote!(AnyRequest), "A request of any method.", &requests);
    let any_notification =
        calls(quote!(AnyNotification), "A notification of any method.", &notifications);
    let any_result = results(&requests);
    quote! {
        use super::{methods, model};
        use crate::{Json, Method, ProtocolVersion, Reading, Request, boundary::Params, support::*};
        #any_request #any_notification #any_result
    }
}

fn calls(name: TokenStream, summary: &str, methods: &[(&String, &Method)]) -> TokenStream {
    let summary = doc(summary);
    let docs = methods.iter().map(|(name, _)| doc(&format!("`{name}`.")));
    let variants: Vec<_> = methods.iter().map(|(_, method)| method_name(method)).collect();
    let params = methods.iter().map(|(_, method)| type_name(&method.params));
    quote! {
        #summary
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum #name {
            #(#docs #variants(model::#params),)*
            /// One that the revision does not define. It is written as it is.
            Other {
                /// Its method.
                method: String,
                /// Its params.
                params: Object,
            },
        }

        impl #name {
            /// The `method` on the wire.
            pub fn method(&self) -> &str {
                match self {
                    #(Self::#variants(_) => methods::#variants::NAME,)*
                    Self::Other { method, .. } => method,
                }
            }
            pub(crate) fn read(version: ProtocolVersion, method: &str, params: &Params) -> Result<Self, DecodeError> {
                match version.method(method).map(|known| known.name) {
                    #(Some(methods::#variants::NAME) => params.decode::<methods::#variants>(version).map(Self::#variants),)*
                    _ => Ok(Self::Other { method: method.into(), params: params.to_object()? }),
                }
            }
            pub(crate) fn write(self, version: ProtocolVersion) -> Result<Json, ProjectionError> {
                match self {
                    #(Self::#variants(params) => methods::#variants::write_params(version, params, Object::new()),)*
                    Self::Other { params, .. } => Json::new(&params),
                }
            }
        }
    }
}

fn results(requests: &[(&String, &Method)]) -> TokenStream {
    let docs = requests.iter().map(|(name, _)| doc(&format!("Of `{name}`.")));
    let variants: Vec<_> = requests.iter().map(|(_, method)| method_name(method)).collect();
    let types = requests.iter().filter_map(|(_, method)| method.result.as_deref().map(type_name));
    quote! {
        /// The result of a request of any method.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum AnyResult {
            #(#docs #variants(model::#types),)*
            /// One that the revision does not define, such as an extension's.
            Other(Object),
        }

        impl AnyResult {
            pub(crate) fn read(version: ProtocolVersion, method: &str, source: Source<'_>, reading: Reading) -> Result<Self, DecodeError> {
                match version.method(method).map(|known| known.name) {
                    #(Some(methods::#variants::NAME) => methods::#variants::read_result(version, source, reading).map(Self::#variants),)*
                    _ => Object::from_source(source).map(Self::Other),
                }
            }
            pub(crate) fn write(self, version: ProtocolVersion) -> Result<Json, ProjectionError> {
                match self {
                    #(Self::#variants(result) => methods::#variants::encode_result(version, result, Object::new()),)*
                    Self::Other(result) => crate::message::write_other_result(version, result),
                }
            }
        }
    }
}
