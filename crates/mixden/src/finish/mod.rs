//! A fit checks itself: its spread, tails and totals are settled on rows that members held out.

pub(crate) mod balance;
pub(crate) mod clustering;
pub(crate) mod held_out;
pub(crate) mod peak;
pub(crate) mod shares;
pub(crate) mod spread;
pub(crate) mod steps;
pub(crate) mod tails;
pub(crate) mod validation;
