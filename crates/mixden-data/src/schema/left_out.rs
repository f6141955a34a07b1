//! The reasons for leaving a column out, as a summary gives them.

pub(super) const EMPTY: &str = "it is empty";
pub(super) const CONSTANT: &str = "it is constant";
pub(super) const INFINITE: &str = "it has no finite values";
pub(super) const INDEX: &str = "it is an unnamed index, which only identifies rows";
pub(super) const UNIQUE: &str = "no value repeats, so it only identifies rows";
pub(super) const TOO_MANY: &str = "it has so many values that it only identifies rows";
pub(super) const TOO_RARE: &str = "every value is too rare to learn from";
