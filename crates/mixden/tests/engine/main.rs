//! The engine, through its public interface.

mod cluster;
mod dates;
mod file;
mod finish;
mod going_on;
mod guide;
mod hardness;
mod inputs;
mod monotone;
mod options;
mod process;
mod repeatability;
mod saved;
mod search;
mod simulate;
mod tails;
mod targets;
mod training;
