//! The head that a fit calls for, and the places of a KMN's kernels.

mod centers;
mod choice;
mod mass_centers;
