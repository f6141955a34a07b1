//! Tests of the public interface.

mod cases;
mod comparisons;
mod conformance;
mod counts;
mod extremes;
mod instruction_sets;
mod joint;
mod mixed;
mod query_list;
mod reference;
mod refusals;
mod regions;
mod shortcuts;
mod special;
mod sums_and_peaks;
mod support;
mod tails;
mod watching;
