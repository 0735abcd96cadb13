//! Opening a connection: probe with `server/discover`, and fall back to the handshake.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use mcp_strata_core::{Error, ErrorKind, Result, TASKS_EXTENSION, lock, negotiate::Probe};
use mcp_strata_types::{
    Method, Object, ProtocolVersion, Wire, meta,
    methods::{Discover, Initialize, Initialized},
    model::*,
};
use serde_json::Value;

use crate::{
    Client, ServerInfo,
    builder::Settings,
    call::{decode, exchange},
    client::Options,
    link::Link,
};

/// A connection whose revision has been agreed.
pub struct Live {
    pub link: Link,
    pub info: ServerInfo,
    /// What each request carries in `_meta`, where no handshake introduced the client.
    pub introduction: Object,
    /// The session's log level, where there is a handshake.
    pub log_level: Mutex<Option<LoggingLevel>>,
    /// How many subscriptions want each resource, where there is a handshake.
    pub subscribed: Mutex<HashMap<String, usize>>,
}

impl Live {
    fn new(link: Link, info: ServerInfo, introduction: Object) -> Self {
        *lock(&link.0.version) = info.protocol_version;
        Self { link, info, introduction, log_level: Mutex::default(), subscribed: Mutex::default() }
    }
}

pub async fn connect(client: &Client) -> Result<Live> {
    let (settings, versions) = (&client.shared.settings, &client.shared.versions);
    // The connection belongs to no one call, so it gets none of a call's options.
    let options = &Options::new(client.options.timeout, client.options.max_timeout);
    let Some(mut version) = versions.newest(false) else {
        let version = versions.newest(true).unwrap_or(ProtocolVersion::LATEST);
        return handshake(client, open(client, version).await?, version, options).await;
    };
    let (link, mut retried) = (open(client, version).await?, false);
    let offered = loop {
        *lock(&link.0.version) = version;
        let outcome = probe(&link, version, options).await;
        match versions.read_probe(version, &outcome)? {
            Probe::Speak(shared) => return discovered(link, shared, outcome?),
            Probe::Retry(shared) if !std::mem::replace(&mut retried, true) => version = shared,
            Probe::Retry(_) => {
                return Err(outcome.err().unwrap_or_else(|| Error::internal("no error")));
            }
            Probe::Handshake(offered) => break offered,
        }
    };
    match handshake(client, link, offered, options).await {
        // Some servers die of a method that they do not know.
        Err(error) if error.kind() == ErrorKind::Closed => {
            handshake(client, open(client, offered).await?, offered, options).await
        }
        // A slow server may have taken the probe after we stopped waiting for it.
        Err(error)
            if error.code() == Some(mcp_strata_types::envelope::code::UNSUPPORTED_VERSION) =>
        {
            let link = open(client, version).await?;
            let result = exchange(
                &link.0,
                Discover::NAME,
                discover_params(settings, version)?,
                options,
                vec![],
            )
            .await;
            discovered(link, version, result.map_err(|_| error)?)
        }
        outcome => outcome,
    }
}

async fn open(client: &Client, version: ProtocolVersion) -> Result<Link> {
    let link = Link::open(&client.shared.settings, version).await?;
    *lock(&client.shared.last_opened) = Some(link.0.closed.clone());
    Ok(link)
}

fn discover_params(settings: &Settings, version: ProtocolVersion) -> Result<Value> {
    Ok(Discover::encode_params(version, RequestParams::new(), introduction(settings, version)?)?)
}

/// On a stream, the probe is repeated while it waits: some servers that choke on it only show that,
/// by exiting, when the next line comes.
async fn probe(link: &Link, version: ProtocolVersion, options: &Options) -> Result<Value> {
    let settings = &link.0.settings;
    let params = discover_params(settings, version)?;
    let ask = || exchange(&link.0, Discover::NAME, params.clone(), options, Vec::new());
    if settings.transport.is_routed() {
        return ask().await;
    }
    let first_reply = async {
        let (mut asked, mut pause) = (FuturesUnordered::new(), Duration::from_millis(500));
        loop {
            asked.push(ask());
            if let Ok(Some(outcome)) = tokio::time::timeout(pause, asked.next()).await {
                return outcome;
            }
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    };
    let silent = |_| Err(Error::new(ErrorKind::Timeout, "no reply to server/discover"));
    tokio::time::timeout(settings.probe_timeout, first_reply).await.unwrap_or_else(silent)
}

fn discovered(link: Link, version: ProtocolVersion, result: Value) -> Result<Live> {
    let result = decode::<Discover>(&link.0, result)?;
    let signed = result.meta.as_ref().and_then(|meta| meta.get(meta::SERVER_INFO));
    let server_info = signed
        .or(result.extra.get("serverInfo"))
        .and_then(|info| Wire::from_json(info.clone()).ok());
    let DiscoverResult { capabilities, instructions, .. } = result;
    let introduction = introduction(&link.0.settings, version)?;
    Ok(Live::new(
        link,
        ServerInfo { protocol_version: version, server_info, capabilities, instructions },
        introduction,
    ))
}

fn introduction(settings: &Settings, version: ProtocolVersion) -> Result<Object> {
    let (capabilities, info) = (settings.capabilities.clone(), settings.info.clone());
    let meta = RequestMetaObject::new(capabilities, version.as_str()).with_client_info(info);
    meta.encode(version)?.to_value().and_then(Object::from_json).map_err(Error::internal)
}

async fn handshake(
    client: &Client,
    link: Link,
    offered: ProtocolVersion,
    options: &Options,
) -> Result<Live> {
    let settings = &client.shared.settings;
    *lock(&link.0.version) = offered;
    let mut capabilities = settings.capabilities.clone();
    // With a handshake, tasks are asked for in each call.
    capabilities.extensions.iter_mut().for_each(|all| drop(all.remove(TASKS_EXTENSION)));
    capabilities.extensions.take_if(|all| all.is_empty());
    let params =
        InitializeRequestParams::new(capabilities, settings.info.clone(), offered.as_str());
    let params = Initialize::encode_params(offered, params, Object::new())?;
    let result = exchange(&link.0, Initialize::NAME, params, options, Vec::new()).await?;
    let version = client
        .shared
        .versions
        .accept_handshake(result["protocolVersion"].as_str().unwrap_or_default())?;
    *lock(&link.0.version) = version;
    let InitializeResult { capabilities, server_info, instructions, .. } =
        decode::<Initialize>(&link.0, result)?;
    link.0.notify::<Initialized>(NotificationParams::new(), |_| {})?;
    let info = ServerInfo {
        protocol_version: version,
        server_info: Some(server_info),
        capabilities,
        instructions,
    };
    Ok(Live::new(link, info, Object::new()))
}
