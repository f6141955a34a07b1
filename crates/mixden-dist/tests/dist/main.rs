//! Tests of the public interface.

mod cases;
mod comparisons;
mod conformance;
mod extremes;
mod joint;
mod reference;
mod refusals;
mod regions;
mod shortcuts;
mod special;
mod support;
