//! Newline-delimited messages over a pair of pipes.

use std::{collections::HashMap, os::fd::AsFd};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe,
    task::{AbortHandle, JoinSet},
};
use yardstick::Result;

use crate::protocol::{self, INVALID_REQUEST, MAX_MESSAGE, TOO_LARGE};

const BUFFER: usize = 64 << 10;

/// Replies waiting to be written, now or after a delay.
#[derive(Default)]
struct Replies {
    ready: Vec<u8>,
    delayed: JoinSet<(String, Vec<u8>)>,
    in_flight: HashMap<String, AbortHandle>,
}

impl Replies {
    fn handle(&mut self, line: &[u8]) {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() {
            return;
        }
        let Some(message) = protocol::parse(line, &mut self.ready) else {
            return;
        };
        let Some(id) = message.id else {
            if message.method.0 == "notifications/cancelled"
                && let Some(target) = message.params.request_id
                && let Some(task) = self.in_flight.remove(target.get())
            {
                task.abort();
            }
            return;
        };
        if self.in_flight.contains_key(id.get()) {
            return protocol::write_error(&mut self.ready, Some(id), INVALID_REQUEST);
        }
        let start = self.ready.len();
        match protocol::answer(id, &message, &mut self.ready) {
            Ok(None) => {}
            Ok(Some(delay)) => {
                let done = (id.get().to_owned(), self.ready.drain(start..).collect());
                let task = self.delayed.spawn(async move {
                    tokio::time::sleep(delay).await;
                    done
                });
                self.in_flight.insert(id.get().to_owned(), task);
            }
            Err(error) => protocol::write_error(&mut self.ready, Some(id), error),
        }
    }
}

/// Serves until end of input, then drains briefly. Both streams must be pipes.
pub async fn serve() -> Result<()> {
    let stdin = std::io::stdin().as_fd().try_clone_to_owned()?;
    let stdout = std::io::stdout().as_fd().try_clone_to_owned()?;
    let mut input = BufReader::with_capacity(BUFFER, pipe::Receiver::from_owned_fd(stdin)?);
    let mut output = pipe::Sender::from_owned_fd(stdout)?;
    let mut replies = Replies::default();
    let mut line = Vec::new();
    let mut discarding = false;
    loop {
        let mut limited = (&mut input).take((MAX_MESSAGE + 1 - line.len()) as u64);
        tokio::select! {
            biased;
            Some(done) = replies.delayed.join_next() => {
                if let Ok((id, reply)) = done && replies.in_flight.remove(&id).is_some() {
                    replies.ready.extend(reply);
                }
            }
            read = limited.read_until(b'\n', &mut line) => {
                if read? == 0 {
                    break;
                }
                let complete = line.ends_with(b"\n");
                if !discarding && line.len() > MAX_MESSAGE {
                    protocol::write_error(&mut replies.ready, None, TOO_LARGE);
                } else if !discarding {
                    replies.handle(&line);
                }
                discarding = !complete;
                line.clear();
            }
        }
        // Batch replies while another whole request is already buffered.
        if replies.ready.len() >= BUFFER || !input.buffer().contains(&b'\n') {
            output.write_all(&replies.ready).await?;
            replies.ready.clear();
        }
    }
    let deadline = tokio::time::Instant::now() + std::time::Duration::from_secs(1);
    while let Ok(Some(done)) = tokio::time::timeout_at(deadline, replies.delayed.join_next()).await
    {
        if let Ok((_, reply)) = done {
            output.write_all(&reply).await?;
        }
    }
    Ok(())
}
