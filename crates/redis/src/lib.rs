//! A [`Store`] on Redis 6.2 or later, so that replicas of a server need no sticky routing.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::StreamExt;
use mcp_strata_core::{Error, Result, lock};
use mcp_strata_server::store::{HEARTBEAT, Signals, Store, Stored, Topics};
use mcp_strata_types::envelope::code;
use redis::{
    Client, Cmd, FromRedisValue, RedisError, RedisResult,
    aio::{ConnectionManager, ConnectionManagerConfig, PubSub},
    cmd,
};
use tokio::{task::JoinSet, time::timeout};

/// How long Redis may take before it counts as down.
const PATIENCE: Duration = Duration::from_secs(2);

const SWAP: &str = "if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2], 'KEEPTTL') return 1";

/// A log is a list whose entries are `POSITION:ENTRY`.
const LAST_POSITION: &str =
    "local last = tonumber(string.match(redis.call('LINDEX', KEYS[1], -1) or '0', '^%d+'))";
const APPEND: &str = "redis.call('RPUSH', KEYS[1], string.format('%d:', last + 1) .. ARGV[1])
redis.call('LTRIM', KEYS[1], '-' .. ARGV[2], -1) redis.call('PEXPIRE', KEYS[1], ARGV[3]) return last + 1";
const READ: &str = "local count = last - tonumber(ARGV[1])
return {last, count > 0 and redis.call('LRANGE', KEYS[1], -count, -1) or {}}";

/// Keeps a server's shared state in Redis. Clones share their connections.
#[derive(Clone)]
pub struct RedisStore {
    client: Client,
    commands: Arc<Mutex<ConnectionManager>>,
    prefix: String,
    topics: Topics,
    _listener: Arc<JoinSet<()>>,
}

impl RedisStore {
    /// Connects to a URL such as `redis://127.0.0.1:6379`. Every key starts with `prefix` and a
    /// colon: replicas of one server share it, and different servers must not.
    ///
    /// After this succeeds, a Redis that goes down is reconnected to for as long as it takes.
    pub async fn connect(url: &str, prefix: &str) -> Result<Self> {
        let client = Client::open(url)
            .map_err(|error| Error::config(format_args!("the Redis URL is invalid: {error}")))?;
        let unreachable = |error| {
            Error::new(
                mcp_strata_core::ErrorKind::Connect,
                format_args!("cannot reach Redis: {error}"),
            )
        };
        let commands = ConnectionManager::new_with_config(client.clone(), settings())
            .await
            .map_err(unreachable)?;
        let (topics, channel) = (Topics::default(), format!("{prefix}:signals"));
        let subscription = subscribe(&client, &channel).await.map_err(unreachable)?;
        let listener =
            JoinSet::from_iter([listen(subscription, client.clone(), channel, topics.clone())]);
        Ok(Self {
            client,
            commands: Arc::new(commands.into()),
            prefix: prefix.into(),
            topics,
            _listener: Arc::new(listener),
        })
    }

    fn key(&self, key: &str) -> String {
        format!("{}:{key}", self.prefix)
    }

    fn on(&self, name: &str, key: &str) -> Cmd {
        cmd(name).arg(self.key(key)).take()
    }

    fn script(&self, parts: &[&str], key: &str) -> Cmd {
        cmd("EVAL").arg(parts.join("\n")).arg(1).arg(self.key(key)).take()
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd) -> RedisResult<T> {
        let mut connection = lock(&self.commands).clone();
        let outcome = command.query_async(&mut connection).await;
        // The manager does not reconnect to a host that has gone silent.
        if outcome.as_ref().is_err_and(RedisError::is_timeout) {
            *lock(&self.commands) =
                ConnectionManager::new_lazy_with_config(self.client.clone(), settings())?;
        }
        outcome
    }

    fn run<T: FromRedisValue>(&self, command: &mut Cmd) -> Stored<'_, T> {
        let command = command.take();
        Box::pin(async move { self.query(&command).await.map_err(unavailable) })
    }

    /// A connection that broke while it was idle only shows it when it is used, so a command that
    /// can be repeated gets a second try, on the new one.
    fn run_repeatable<T: FromRedisValue + Send>(&self, command: &mut Cmd) -> Stored<'_, T> {
        let mut command = command.take();
        Box::pin(async move {
            match self.query(&command).await {
                Err(error) if error.is_io_error() && !error.is_timeout() => {
                    self.run(&mut command).await
                }
                outcome => outcome.map_err(unavailable),
            }
        })
    }
}

fn settings() -> ConnectionManagerConfig {
    let settings = ConnectionManagerConfig::new().set_number_of_retries(0);
    settings.set_connection_timeout(Some(PATIENCE)).set_response_timeout(Some(PATIENCE))
}

/// The cause goes to the log, since it can name addresses that a client should not learn.
fn unavailable(error: RedisError) -> Error {
    tracing::warn!(%error, "Redis failed");
    Error::protocol(
        code::UNAVAILABLE,
        "the server's shared state is unavailable; try again shortly",
    )
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis().clamp(1, 1 << 50) as u64
}

impl Store for RedisStore {
    fn get<'a>(&'a self, key: &'a str, renew: Option<Duration>) -> Stored<'a, Option<String>> {
        match renew {
            Some(ttl) => self.run_repeatable(self.on("GETEX", key).arg("PX").arg(millis(ttl))),
            None => self.run_repeatable(&mut self.on("GET", key)),
        }
    }

    fn put<'a>(&'a self, key: &'a str, value: &'a str, ttl: Duration) -> Stored<'a, ()> {
        self.run_repeatable(self.on("SET", key).arg(value).arg("PX").arg(millis(ttl)))
    }

    fn swap<'a>(&'a self, key: &'a str, old: &'a str, new: &'a str) -> Stored<'a, bool> {
        self.run(self.script(&[SWAP], key).arg(old).arg(new))
    }

    fn delete<'a>(&'a self, key: &'a str) -> Stored<'a, ()> {
        self.run_repeatable(&mut self.on("DEL", key))
    }

    fn append<'a>(
        &'a self,
        key: &'a str,
        entry: &'a str,
        cap: usize,
        ttl: Duration,
    ) -> Stored<'a, u64> {
        self.run(
            self.script(&[LAST_POSITION, APPEND], key)
                .arg(entry)
                .arg(cap.clamp(1, 1 << 30))
                .arg(millis(ttl)),
        )
    }

    fn read<'a>(&'a self, key: &'a str, after: u64) -> Stored<'a, (u64, Vec<String>)> {
        let read = self.run_repeatable::<(u64, Vec<String>)>(
            self.script(&[LAST_POSITION, READ], key).arg(after),
        );
        Box::pin(async move {
            let (last, entries) = read.await?;
            Ok((
                last,
                entries.iter().filter_map(|entry| Some(entry.split_once(':')?.1.into())).collect(),
            ))
        })
    }

    /// Every topic shares one channel, so that subscribing needs no round trip.
    fn publish<'a>(&'a self, topic: &'a str, message: &'a str) -> Stored<'a, ()> {
        self.run(self.on("PUBLISH", "signals").arg(format!("{topic}\n{message}")))
    }

    fn subscribe(&self, topic: &str) -> Signals {
        self.topics.subscribe(topic)
    }
}

async fn subscribe(client: &Client, channel: &str) -> RedisResult<PubSub> {
    let mut subscription = client.get_async_pubsub().await?;
    subscription.subscribe(channel).await.map(|()| subscription)
}

async fn listen(mut subscription: PubSub, client: Client, channel: String, topics: Topics) {
    loop {
        let (mut sink, mut messages) = subscription.split();
        loop {
            match timeout(HEARTBEAT * 10, messages.next()).await {
                Ok(Some(message)) => {
                    let text = String::from_utf8_lossy(message.get_payload_bytes());
                    text.split_once('\n')
                        .into_iter()
                        .for_each(|(topic, message)| topics.deliver(topic, message));
                }
                // Silence can be a dead connection.
                Err(_)
                    if matches!(
                        timeout(PATIENCE, sink.ping::<redis::Value>()).await,
                        Ok(Ok(_))
                    ) => {}
                _ => break,
            }
        }
        subscription = loop {
            tokio::time::sleep(HEARTBEAT / 10).await;
            if let Ok(Ok(subscription)) = timeout(PATIENCE, subscribe(&client, &channel)).await {
                break subscription;
            }
        };
        topics.report_gap();
    }
}
