//! Opening a connection: probe with `server/discover`, and fall back to the handshake.

use std::{collections::HashMap, sync::Mutex, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use mcp_strata_core::{Error, ErrorKind, Result, TASKS_EXTENSION, lock, negotiate::Probe};
use mcp_strata_types::{
    Method, Object, ProtocolVersion, Request,
    boundary::{self, Signature},
    envelope::code,
    json::RawJson,
    methods::{Discover, Initialize, Initialized},
    model::*,
};

use crate::{
    Client, ServerInfo,
    call::decode,
    client::Options,
    era,
    exchange::{Outbound, exchange},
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
    fn new(link: Link, info: ServerInfo) -> Result<Self> {
        let (settings, version) = (&link.0.settings, info.protocol_version);
        let introduction = era::of(version).introduction(settings, version, settings.log_level)?;
        *lock(&link.0.version) = version;
        Ok(Self {
            link,
            info,
            introduction,
            log_level: Mutex::default(),
            subscribed: Mutex::default(),
        })
    }
}

pub async fn connect(client: &Client) -> Result<Live> {
    let versions = &client.shared.versions;
    let Some(mut version) = versions.newest(false) else {
        let version = versions.newest(true).unwrap_or(ProtocolVersion::LATEST);
        return handshake(client, open(client, version).await?, version).await;
    };
    let (link, mut retried) = (open(client, version).await?, false);
    let offered = loop {
        *lock(&link.0.version) = version;
        let outcome = probe(client, &link).await;
        match versions.read_discovery(version, &outcome)? {
            Probe::Speak(shared) => return discovered(link, shared, &outcome?),
            Probe::Retry(shared) if !std::mem::replace(&mut retried, true) => version = shared,
            Probe::Retry(_) => {
                return Err(outcome.err().unwrap_or_else(|| Error::internal("no error")));
            }
            Probe::Handshake(offered) => break offered,
        }
    };
    match handshake(client, link, offered).await {
        // Some servers die of a method that they do not know.
        Err(error) if error.kind() == ErrorKind::Closed => {
            handshake(client, open(client, offered).await?, offered).await
        }
        // A slow server may have taken the probe after we stopped waiting for it.
        Err(error) if error.code() == Some(code::UNSUPPORTED_VERSION) => {
            let link = open(client, version).await?;
            let result = ask::<Discover>(client, &link, RequestParams::new()).await;
            discovered(link, version, &result.map_err(|_| error)?)
        }
        outcome => outcome,
    }
}

async fn open(client: &Client, version: ProtocolVersion) -> Result<Link> {
    let link = Link::open(&client.shared.settings, version).await?;
    *lock(&client.shared.last_opened) = Some(link.0.closed.clone());
    Ok(link)
}

/// The connection belongs to no one call, so its requests get none of a call's options.
async fn ask<M: Request>(client: &Client, link: &Link, params: M::Params) -> Result<RawJson> {
    let version = link.0.version();
    let request = Outbound {
        method: M::NAME,
        encode: &|version, meta| Ok(M::write_params(version, params.clone(), meta)?),
        meta: era::of(version).introduction(&link.0.settings, version, None)?,
        tools: &client.shared.tools,
    };
    let options = Options::new(client.options.timeout, client.options.max_timeout);
    exchange(&link.0, request, &options).await
}

/// On a stream, the probe is repeated while it waits: some servers that choke on it only show that,
/// by exiting, when the next line comes.
async fn probe(client: &Client, link: &Link) -> Result<RawJson> {
    let settings = &link.0.settings;
    let ask = || ask::<Discover>(client, link, RequestParams::new());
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
    let silent =
        |_| Err(Error::new(ErrorKind::Timeout, format_args!("no reply to {}", Discover::NAME)));
    tokio::time::timeout(settings.probe_timeout, first_reply).await.unwrap_or_else(silent)
}

fn discovered(link: Link, version: ProtocolVersion, result: &RawJson) -> Result<Live> {
    let DiscoverResult { capabilities, instructions, .. } = decode::<Discover>(&link.0, result)?;
    let server_info = Signature::read(link.0.version(), result);
    Live::new(
        link,
        ServerInfo { protocol_version: version, server_info, capabilities, instructions },
    )
}

async fn handshake(client: &Client, link: Link, offered: ProtocolVersion) -> Result<Live> {
    let settings = &client.shared.settings;
    *lock(&link.0.version) = offered;
    let mut capabilities = settings.capabilities.clone();
    // With a handshake, tasks are asked for in each call.
    if let Some(extensions) = &mut capabilities.extensions {
        extensions.remove(TASKS_EXTENSION);
    }
    capabilities.extensions.take_if(|all| all.is_empty());
    let params =
        InitializeRequestParams::new(capabilities, settings.info.clone(), offered.as_str());
    let result = ask::<Initialize>(client, &link, params).await?;
    let agreed = boundary::agreed_version(offered, &result).unwrap_or_default();
    let version = client.shared.versions.accept_handshake(&agreed)?;
    *lock(&link.0.version) = version;
    let InitializeResult { capabilities, server_info, instructions, .. } =
        decode::<Initialize>(&link.0, &result)?;
    link.0.notify::<Initialized>(NotificationParams::new())?;
    let server_info = Some(server_info);
    Live::new(
        link,
        ServerInfo { protocol_version: version, server_info, capabilities, instructions },
    )
}
