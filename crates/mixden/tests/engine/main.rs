//! The engine, through its public interface.

mod inputs;
mod simulate;
mod targets;
