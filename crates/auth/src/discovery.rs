//! Finding a server's authorization server, and what that supports.

use mcp_strata_core::Result;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{net::Net, unauthorized};

pub const RESOURCE_METADATA: &str = "/.well-known/oauth-protected-resource";

/// An authorization server's metadata. The issuer stays text, since it is compared as text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Issuer {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub jwks_uri: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub dpop_signing_alg_values_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

pub fn lists(list: &Option<Vec<String>>, wanted: &str) -> bool {
    list.iter().flatten().any(|item| item == wanted)
}

/// What a protected server says about itself.
pub struct Discovered {
    /// The resource indicator, exactly as the server wrote it.
    pub resource: String,
    pub scopes: Vec<String>,
    pub issuer: Issuer,
    pub needs_dpop: bool,
}

#[derive(Deserialize)]
struct ResourceMetadata {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
    dpop_bound_access_tokens_required: Option<bool>,
}

/// An origin, and a path without its last slash.
pub fn split(url: &Url) -> (String, &str) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/'))
}

/// `named` is the address in the server's challenge. Of several issuers, `preferred` is taken.
pub async fn discover(
    net: &Net,
    server: &Url,
    named: Option<&str>,
    preferred: Option<&str>,
) -> Result<Discovered> {
    let (origin, path) = split(server);
    let well_known =
        [format!("{origin}{RESOURCE_METADATA}{path}"), format!("{origin}{RESOURCE_METADATA}")];
    let mut addresses: Vec<_> = named.map(str::to_owned).into_iter().chain(well_known).collect();
    addresses.dedup();
    for address in addresses {
        let Some(json) = net.document(&address).await? else { continue };
        let metadata: ResourceMetadata = serde_json::from_value(json)
            .map_err(|error| unauthorized(format_args!("{address} is invalid: {error}")))?;
        if !covers(&metadata.resource, server) {
            return Err(unauthorized(format_args!(
                "the metadata is for {}, not for this server",
                metadata.resource
            )));
        }
        let issuers = &metadata.authorization_servers;
        let name = issuers.iter().find(|name| Some(name.as_str()) == preferred).or(issuers.first());
        let name = name.ok_or_else(|| unauthorized("the server names no authorization server"))?;
        let issuer = issuer(net, name)
            .await?
            .ok_or_else(|| unauthorized(format_args!("{name} publishes no metadata")))?;
        let (scopes, needs_dpop) = (
            metadata.scopes_supported.unwrap_or_default(),
            metadata.dpop_bound_access_tokens_required,
        );
        return Ok(Discovered {
            resource: metadata.resource,
            scopes,
            issuer,
            needs_dpop: needs_dpop == Some(true),
        });
    }
    // Before resource metadata, a server was its own issuer, with default paths.
    let mut issuer = issuer(net, &origin).await?.unwrap_or_else(|| Issuer {
        authorization_endpoint: Some(format!("{origin}/authorize")),
        token_endpoint: format!("{origin}/token"),
        registration_endpoint: Some(format!("{origin}/register")),
        issuer: origin.clone(),
        ..Issuer::default()
    });
    issuer.code_challenge_methods_supported.get_or_insert(vec!["S256".into()]);
    Ok(Discovered {
        resource: format!("{origin}{path}"),
        scopes: Vec::new(),
        issuer,
        needs_dpop: false,
    })
}

/// Whether a resource is this server, or a parent path of it.
fn covers(resource: &str, server: &Url) -> bool {
    Url::parse(resource).is_ok_and(|resource| {
        let ((origin, path), (own_origin, own_path)) = (split(&resource), split(server));
        origin == own_origin && format!("{own_path}/").starts_with(&format!("{path}/"))
    })
}

/// Tries the well-known addresses in the specification's order.
pub async fn issuer(net: &Net, name: &str) -> Result<Option<Issuer>> {
    let url = net.check(name).await?;
    let (origin, path) = split(&url);
    let mut addresses = vec![
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    addresses.dedup();
    for address in addresses {
        let Some(json) = net.document(&address).await? else { continue };
        let issuer: Issuer = serde_json::from_value(json)
            .map_err(|error| unauthorized(format_args!("{address} is invalid: {error}")))?;
        // A URL without a path is the same URL with `/`. Nothing else may differ.
        let is_same_root =
            path.is_empty() && issuer.issuer.trim_end_matches('/') == name.trim_end_matches('/');
        if issuer.issuer != name && !is_same_root {
            return Err(unauthorized(format_args!(
                "{address} is the metadata of {:?}, not of {name:?}",
                issuer.issuer
            )));
        }
        return Ok(Some(issuer));
    }
    Ok(None)
}
