//! The engine's errors as Python exceptions.

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pub type OrRaised<T> = std::result::Result<T, Raised>;

/// An exception, which `?` can make from the errors of every crate in use.
pub struct Raised(PyErr);

impl Raised {
    /// The exception as the failure of a source, from which it is recovered unchanged.
    pub fn into_engine(self) -> mixden::Error {
        mixden::Error::Source(Box::new(self.0))
    }
}

impl From<Raised> for PyErr {
    fn from(error: Raised) -> Self {
        error.0
    }
}

impl From<PyErr> for Raised {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<mixden::Error> for Raised {
    fn from(error: mixden::Error) -> Self {
        let message = error.to_string();
        Self(match error {
            // With its number, Python picks the subclass: FileNotFoundError and so on.
            mixden::Error::Io { path, source } => match source.raw_os_error() {
                Some(code) if cfg!(unix) => {
                    PyOSError::new_err((code, source.kind().to_string(), path.into_os_string()))
                }
                _ => std::io::Error::new(source.kind(), message).into(),
            },
            mixden::Error::Source(cause) => {
                cause.downcast().map_or_else(|_| PyValueError::new_err(message), |error| *error)
            }
            mixden::Error::Distribution(mixden::dist::Error::Memory { .. }) => {
                PyMemoryError::new_err(message)
            }
            mixden::Error::Threads(_) => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<mixden::dist::Error> for Raised {
    fn from(error: mixden::dist::Error) -> Self {
        mixden::Error::from(error).into()
    }
}

impl From<serde_json::Error> for Raised {
    fn from(error: serde_json::Error) -> Self {
        Self(PyValueError::new_err(error.to_string()))
    }
}
