//! The authorization code flow, with PKCE and a loopback callback.

use std::{collections::HashMap, time::Duration};

use http::{Method, Request, Response, StatusCode};
use mcp_strata_core::{BoxFuture, Error, Limits, Result};
use mcp_strata_server::random_id;
use serde_json::json;
use tokio::{net::TcpListener, sync::mpsc};
use url::Url;

use super::{
    OAuth,
    login::{Login, Registration, Tokens},
    token::refusal,
};
use crate::{Secret, digest, discovery::lists, net, now, unauthorized};

/// How long a person gets to consent.
const PATIENCE: Duration = Duration::from_secs(600);

type Open<'a> = &'a (dyn Fn(Url) -> BoxFuture<'static, Result<()>> + Send + Sync);
type Query = HashMap<String, String>;

pub async fn authorize(oauth: &OAuth, login: &mut Login, open: Open<'_>) -> Result<Tokens> {
    let issuer = login.issuer.clone();
    if !lists(&issuer.code_challenge_methods_supported, "S256") {
        return Err(unauthorized(format_args!(
            "{} does not advertise PKCE with S256",
            issuer.issuer
        )));
    }
    let mut url = oauth
        .settings
        .net
        .check(issuer.authorization_endpoint.as_deref().unwrap_or_default())
        .await?;
    let listener = bind(oauth, login).await?;
    let redirect_uri =
        format!("http://{}/callback", listener.local_addr().map_err(Error::internal)?);
    let client = identify(oauth, login, &redirect_uri).await?;
    let (state, verifier, mut scopes) =
        (random_id(), random_id() + &random_id(), login.scopes.clone());
    if !scopes.is_empty()
        && lists(&issuer.scopes_supported, "offline_access")
        && !scopes.iter().any(|s| s == "offline_access")
    {
        scopes.push("offline_access".into());
        // OpenID providers grant it only with a consent page.
        url.query_pairs_mut().append_pair("prompt", "consent");
    }
    let (challenge, scope) = (digest(&verifier), scopes.join(" "));
    let query = [
        ("response_type", "code"),
        ("client_id", &client.id),
        ("redirect_uri", &redirect_uri),
        ("state", &state),
        ("code_challenge", &challenge),
        ("code_challenge_method", "S256"),
        ("resource", &login.resource),
        ("scope", &scope),
    ];
    url.query_pairs_mut().extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
    login.client = Some(client);

    let answered =
        async { tokio::try_join!(open(url), async { Ok(callback(listener, state).await) }) };
    let ((), answer) = tokio::time::timeout(PATIENCE, answered)
        .await
        .map_err(|_| unauthorized("the login was not finished in time"))??;
    // Nothing else in the answer counts until it is known to come from this issuer (RFC 9207).
    match answer.get("iss") {
        Some(named) if *named != issuer.issuer => {
            return Err(unauthorized("the login was answered by another issuer"));
        }
        None if issuer.authorization_response_iss_parameter_supported == Some(true) => {
            return Err(unauthorized("the answer to the login does not name its issuer"));
        }
        _ => {}
    }
    let denied = || {
        unauthorized(format_args!(
            "the login was refused: {:.60}",
            answer.get("error").map_or("no code", String::as_str)
        ))
    };
    let code = answer.get("code").ok_or_else(denied)?;
    let form = [
        ("grant_type", "authorization_code"),
        ("code", code),
        ("redirect_uri", &redirect_uri),
        ("code_verifier", &verifier),
    ];
    oauth.token(login, &form).await
}

/// The port that the client is registered with, if it is free.
async fn bind(oauth: &OAuth, login: &Login) -> Result<TcpListener> {
    let bind = |port| mcp_strata_http::bind(("127.0.0.1", port));
    if let Some(port) = oauth.settings.callback_port {
        return bind(port).await;
    }
    let registered = login
        .client
        .as_ref()
        .and_then(|client| Url::parse(client.redirect_uri.as_ref()?).ok()?.port());
    match bind(registered.unwrap_or(0)).await {
        Ok(listener) => Ok(listener),
        Err(_) => bind(0).await,
    }
}

/// The client's identity, by the first of the specification's ways that applies.
async fn identify(oauth: &OAuth, login: &Login, redirect_uri: &str) -> Result<Registration> {
    let (settings, issuer) = (&oauth.settings, &login.issuer);
    let document = settings
        .document_url
        .as_ref()
        .filter(|_| issuer.client_id_metadata_document_supported == Some(true));
    if let Some(id) = settings.client.as_ref().map(|client| &client.id).or(document) {
        return Ok(Registration::named(id));
    }
    let still_fits = |client: &&Registration| {
        client.redirect_uri.as_deref() == Some(redirect_uri)
            && client.secret_expires_at.is_none_or(|time| time > now())
    };
    if let Some(client) = login.client.as_ref().filter(still_fits) {
        return Ok(client.clone());
    }
    let closed = || {
        unauthorized(format_args!("{} does not register clients; give a client id", issuer.issuer))
    };
    let endpoint = issuer.registration_endpoint.as_ref().ok_or_else(closed)?;
    let mut methods = ["none", "client_secret_basic", "client_secret_post"].into_iter();
    let method = methods
        .find(|method| lists(&issuer.token_endpoint_auth_methods_supported, method))
        .unwrap_or("none");
    let description = json!({
        "client_name": settings.client_name, "application_type": "native", "redirect_uris": [redirect_uri],
        "grant_types": ["authorization_code", "refresh_token"], "response_types": ["code"], "token_endpoint_auth_method": method,
    });
    let reply =
        net::send(settings.net.request(Method::POST, endpoint).await?.json(&description)).await?;
    let text = |name: &str| reply.json[name].as_str().map(str::to_owned);
    Ok(Registration {
        id: text("client_id")
            .filter(|_| reply.status.is_success())
            .ok_or_else(|| refusal("registering the client", &reply))?,
        secret: text("client_secret").map(Secret),
        auth_method: text("token_endpoint_auth_method"),
        redirect_uri: Some(redirect_uri.into()),
        secret_expires_at: reply.json["client_secret_expires_at"].as_u64().filter(|time| *time > 0),
    })
}

/// Waits for the browser. A request with another `state` is turned away, and the wait goes on.
async fn callback(listener: TcpListener, state: String) -> Query {
    let ((answers, mut answered), mut answer) = (mpsc::channel(1), Query::new());
    let handle = move |request: Request<_>| {
        let query = request.uri().query().unwrap_or_default().as_bytes();
        let query: Query = url::form_urlencoded::parse(query).into_owned().collect();
        let (status, text) = match query.get("state") == Some(&state) {
            true if query.contains_key("code") => {
                (StatusCode::OK, "You can close this page and go back to the application.")
            }
            true => (StatusCode::OK, "The login was refused. You can close this page."),
            false => (
                StatusCode::BAD_REQUEST,
                "This is not the login that the application is waiting for.",
            ),
        };
        if status.is_success() {
            let _ = answers.try_send(query);
        }
        let mut response = Response::new(text.as_bytes().to_vec().into());
        *response.status_mut() = status;
        std::future::ready(response)
    };
    let stop = async { answer = answered.recv().await.unwrap_or_default() };
    mcp_strata_http::listen(listener, Limits::default(), handle, stop).await;
    answer
}
