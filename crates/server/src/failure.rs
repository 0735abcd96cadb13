//! An error of the application's: what is logged of it, and what its client is told.

use std::{error::Error as StdError, fmt};

use mcp_strata_core::{BoxError, Error, ErrorKind};

/// Marks the error that a handler returned, as the cause of the one that is sent for it.
#[derive(Debug)]
struct Returned(BoxError);

impl fmt::Display for Returned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl StdError for Returned {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        self.0.source()
    }
}

/// The error to send for one that a handler returned, unless the server's hook chooses another.
pub fn from_handler(error: impl Into<BoxError>) -> Error {
    let error = error.into();
    Error::outermost(&*error).with_source(Returned(error))
}

/// The error that a handler returned, if `error` came [`from_handler`].
pub fn returned(error: &Error) -> Option<&(dyn StdError + 'static)> {
    let Returned(error) = error.direct_cause()?.downcast_ref()?;
    Some(&**error)
}

/// Logs an error with every cause behind it.
pub fn log(error: &(dyn StdError + 'static)) {
    let chain = Error::caused_by(ErrorKind::Tool, error);
    tracing::warn!(error = chain.message(), "a handler failed");
}

/// The same error without its causes, so that they are logged only once.
pub fn without_cause(error: &Error) -> Error {
    let mut bare = Error::new(error.kind(), error.message());
    if let Some(code) = error.code() {
        bare = bare.with_code(code);
    }
    if let Some(data) = error.data() {
        bare = bare.with_data(data.clone());
    }
    bare
}

/// Like [`from_handler`], for a handler that can only return an error of ours.
pub fn from_method(error: Error) -> Error {
    without_cause(&error).with_source(Returned(error.into()))
}
