//! One message a line, over any pair of byte streams.

use std::io;

use futures_util::{Stream, stream};
use mcp_strata_core::{
    Limits,
    transport::{Connection, Incoming, Outgoing, Writer},
};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader, BufWriter};

const BUFFER_BYTES: usize = 64 << 10;
/// glibc never reuses a block of 32 MiB or more.
const MOST_RESERVED: usize = 31 << 20;

/// A connection with the framing of stdio, such as over a Unix socket.
pub fn connection(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    limits: Limits,
) -> Connection {
    Connection::new(read_lines(input, limits.message_bytes), LineWriter::new(output))
}

/// The lines that are not blank. One over `limit` is skipped without being held.
pub fn read_lines(input: impl AsyncRead + Unpin, limit: usize) -> impl Stream<Item = Incoming> {
    let input = BufReader::with_capacity(BUFFER_BYTES, input);
    stream::unfold((input, 0), move |(mut input, mut last_long)| async move {
        let (mut line, mut length) = (Vec::new(), 0_usize);
        loop {
            // A read error ends the stream, as the end of the input does.
            let buffered = input.fill_buf().await.unwrap_or_default();
            let (newline, is_end) = (memchr::memchr(b'\n', buffered), buffered.is_empty());
            let part = &buffered[..newline.unwrap_or(buffered.len())];
            if length <= BUFFER_BYTES && length + part.len() > BUFFER_BYTES {
                // Ample room saves copies. It also keeps glibc from returning its heap after each
                // long line, which would double the line's cost in page faults.
                line.reserve(usize::saturating_mul(last_long, 4).min(limit).min(MOST_RESERVED));
            }
            length = length.saturating_add(part.len());
            last_long = if length > BUFFER_BYTES { length } else { last_long };
            if length <= limit {
                line.extend_from_slice(part)
            } else {
                line = Vec::new()
            }
            let used = part.len() + usize::from(newline.is_some());
            input.consume(used);
            match newline.is_some() || is_end {
                false => {}
                true if length > limit => return Some((Incoming::TooLarge, (input, last_long))),
                true if !line.trim_ascii().is_empty() => {
                    return Some((Incoming::Message(line), (input, last_long)));
                }
                true if is_end => return None,
                true => (line, length) = (Vec::new(), 0),
            }
        }
    })
}

pub struct LineWriter<W>(BufWriter<W>);

impl<W: AsyncWrite> LineWriter<W> {
    pub fn new(output: W) -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, output))
    }
}

impl<W: AsyncWrite + Send + Unpin + 'static> Writer for LineWriter<W> {
    async fn write(&mut self, mut message: Outgoing) -> io::Result<()> {
        message.bytes.push(b'\n');
        self.0.write_all(&message.bytes).await
    }

    async fn flush(&mut self) -> io::Result<()> {
        self.0.flush().await
    }

    async fn close(self) {
        let _ = self.0.into_inner().shutdown().await;
    }
}
