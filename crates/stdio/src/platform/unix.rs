//! Process groups, and standard streams without a helper thread.

use std::{
    ffi::OsStr,
    io,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat},
    process::{Pid, Signal, kill_process_group},
};
use tokio::{
    net::{UnixStream, unix::pipe},
    process::{Child, Command},
};

use super::{Input, Output};

pub const INHERITED: &[&str] =
    &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];

#[cfg(target_os = "linux")]
const PIPE_BYTES: usize = 256 << 10;

pub fn command(program: &OsStr) -> Command {
    let mut command = Command::new(program);
    command.process_group(0);
    command
}

/// A child and all that it started. Dropping this kills them.
pub struct Tree(Option<Pid>);

impl Tree {
    pub fn of(child: &Child) -> Self {
        Self(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)))
    }

    pub fn terminate(&self) {
        self.0.into_iter().for_each(|group| _ = kill_process_group(group, Signal::TERM));
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        self.0.into_iter().for_each(|group| _ = kill_process_group(group, Signal::KILL));
    }
}

/// Puts the streams' flags back when dropped, since other processes may share them.
pub struct Restore([io::Result<OFlags>; 2]);

impl Drop for Restore {
    fn drop(&mut self) {
        for (stream, flags) in [io::stdin().as_fd(), io::stdout().as_fd()].into_iter().zip(&self.0)
        {
            flags.iter().for_each(|flags| _ = fcntl_setfl(stream, *flags));
        }
    }
}

/// Pipes and sockets are polled directly. Files and terminals need tokio's blocking threads.
pub fn standard_streams() -> (Input, Output, Restore) {
    let (stdin, stdout) = (io::stdin(), io::stdout());
    let restore = Restore([stdin.as_fd(), stdout.as_fd()].map(|stream| Ok(fcntl_getfl(stream)?)));
    let input: io::Result<Input> = pollable(stdin.as_fd()).and_then(|(kind, stream)| match kind {
        FileType::Socket => Ok(Box::new(socket(stream)?) as Input),
        _ => Ok(Box::new(pipe::Receiver::from_owned_fd(stream)?)),
    });
    let output: io::Result<Output> =
        pollable(stdout.as_fd()).and_then(|(kind, stream)| match kind {
            FileType::Socket => Ok(Box::new(socket(stream)?) as Output),
            _ => Ok(Box::new(pipe::Sender::from_owned_fd(stream)?)),
        });
    let input = input.unwrap_or_else(|_| Box::new(tokio::io::stdin()));
    (input, output.unwrap_or_else(|_| Box::new(tokio::io::stdout())), restore)
}

fn pollable(stream: BorrowedFd<'_>) -> io::Result<(FileType, OwnedFd)> {
    // A large message then takes fewer wake-ups.
    #[cfg(target_os = "linux")]
    if rustix::pipe::fcntl_getpipe_size(stream).is_ok_and(|size| size < PIPE_BYTES) {
        let _ = rustix::pipe::fcntl_setpipe_size(stream, PIPE_BYTES);
    }
    Ok((FileType::from_raw_mode(fstat(stream)?.st_mode), stream.try_clone_to_owned()?))
}

/// Node gives its children sockets instead of pipes.
fn socket(stream: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(stream);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}
