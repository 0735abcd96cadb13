//! One contract for every transport, and connections that are cut at any byte.

use mcp_strata::{
    BoxFuture, Client, Limits, Result, Server,
    http::{self, Http, HttpServer},
    json, stdio,
    store::MemoryStore,
    testing::{InMemory, contract},
    transport::{Connection, Transport},
    websocket::{WebSocket, WebSocketServer},
};
use mcp_strata_tests::{basic, eventually, host, wire::*};
use tokio::{io::AsyncWriteExt, net::TcpStream, runtime::Handle};

use crate::{NEW, OLD, fails, limits, ms};

/// The framing of stdio, over pipes so small that every message is cut up.
struct Piped(Server);

impl Transport for Piped {
    fn connect(&self, limits: Limits) -> BoxFuture<'_, Result<Connection>> {
        let ((ours, input), (output, theirs), server) =
            (tokio::io::duplex(997), tokio::io::duplex(1009), self.0.clone());
        tokio::spawn(async move {
            server.serve(stdio::connection(input, output, *server.limits())).await
        });
        Box::pin(async move { Ok(stdio::connection(theirs, ours, limits)) })
    }
}

async fn socket(server: Server) -> String {
    let listener = http::bind("127.0.0.1:0").await.unwrap();
    let url = format!("ws://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(WebSocketServer::new(server).serve(listener, std::future::pending()));
    url
}

#[tokio::test]
async fn memory() {
    contract::transport(async |server| InMemory::new(&server)).await;
    let store = MemoryStore::new(10);
    contract::store(&store, &store.clone()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn lines() {
    contract::transport(async |server| Piped(server)).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn streamable_http_in_an_axum_app() {
    contract::transport(async |server| {
        let listener = http::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/api/mcp", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(
                listener,
                axum::Router::new().nest_service("/api/mcp", HttpServer::new(server)),
            )
            .into_future(),
        );
        Http::new(&url).unwrap()
    })
    .await;
}

#[tokio::test]
async fn the_sse_pair() {
    contract::transport(async |server| {
        Http::new(&host(HttpServer::new(server)).await).unwrap().sse()
    })
    .await;
}

#[tokio::test]
async fn websocket() {
    contract::transport(async |server| WebSocket::new(&socket(server).await).unwrap()).await;
    let foreign = WebSocket::new(&socket(basic().build().unwrap()).await)
        .unwrap()
        .header("origin", "https://example.com")
        .unwrap();
    fails(Client::new(foreign).ping().await, "403");
}

#[tokio::test]
async fn an_oversize_message_is_refused_on_every_transport() {
    let server = basic().limits(limits(|limits| limits.message_bytes = 2000)).build().unwrap();
    let (url, socket) = (host(HttpServer::new(server.clone())).await, socket(server.clone()).await);
    for version in [OLD, NEW] {
        let http = Http::new(&url).unwrap();
        let all: [Box<dyn Transport>; 4] = [
            Box::new(Piped(server.clone())),
            Box::new(http.clone()),
            Box::new(WebSocket::new(&socket).unwrap()),
            Box::new(http.sse()),
        ];
        for transport in all.into_iter().filter(|transport| transport.carries(version)) {
            let client = Client::builder(transport).versions([version]).build().unwrap();
            fails(
                client.call_tool("echo", json!({"text": "x".repeat(2000)})).await,
                "over the limit of 2000 bytes",
            );
            // A WebSocket closes after the refusal, so one call may meet its end.
            assert!(client.ping().await.is_ok() || client.ping().await.is_ok());
        }
    }
}

#[tokio::test]
async fn a_connection_cut_at_any_byte_leaves_nothing_behind() {
    let store = MemoryStore::new(10_000);
    let server = basic()
        .store(store.clone())
        .limits(limits(|limits| limits.drain_timeout = ms(10)))
        .build()
        .unwrap();
    let (url, socket) = (
        host(HttpServer::new(server.clone()).idle_timeout(ms(50))).await,
        socket(server.clone()).await,
    );
    let tasks = || Handle::current().metrics().num_alive_tasks();
    let (before, hang) = (tasks(), call(1, "sleep", json!({"ms": 600_000})));

    let lines = format!(
        "{}\n{hang}\n{}\n",
        initialize("2025-11-25"),
        in_version(call(2, "sleep", json!({"ms": 600_000})), NEW)
    );
    for cut in 0..=lines.len() {
        let input = std::io::Cursor::new(lines.as_bytes()[..cut].to_vec());
        let (server, connection) =
            (server.clone(), stdio::connection(input, tokio::io::sink(), *server.limits()));
        tokio::spawn(async move { server.serve(connection).await });
    }

    let head =
        |first: &str, rest: &str| format!("{first} /mcp HTTP/1.1\r\nhost: localhost\r\n{rest}\r\n");
    let post = |headers: &str, body: String| {
        head(
            "POST",
            &format!(
                "content-type: application/json\r\ncontent-length: {}\r\n{headers}",
                body.len()
            ),
        ) + &body
    };
    let stateless = in_version(hang, NEW).to_string();
    let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-protocol: mcp\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    let frame =
        [&[0x81, 0xfe][..], &(stateless.len() as u16).to_be_bytes(), &[0; 4], stateless.as_bytes()]
            .concat();
    let attempts = [
        (
            &url,
            post(
                "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: sleep\r\n",
                stateless,
            )
            .into_bytes(),
        ),
        (&url, post("", initialize("2025-11-25").to_string()).into_bytes()),
        (&url, head("GET", "").into_bytes()),
        (&socket, [head("GET", upgrade).into_bytes(), frame].concat()),
    ];
    for (url, bytes) in attempts {
        for cut in 0..=bytes.len() {
            let mut stream = TcpStream::connect(url.split('/').nth(2).unwrap()).await.unwrap();
            stream.write_all(&bytes[..cut]).await.unwrap();
            tokio::time::sleep(ms(if cut == bytes.len() { 30 } else { 0 })).await;
        }
    }
    eventually("everything is freed", || {
        tasks() == before && store.count("session") + store.count("connection") == 0
    })
    .await;
}
