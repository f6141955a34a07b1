//! Integrals and sums over one row's distribution, where there is no closed form.

mod bent_normals;
pub(crate) mod bent_pairs;
pub(crate) mod bent_students;
pub(crate) mod latent_panels;
pub(crate) mod tail_integral;
mod tail_moments;
pub(crate) mod target_panels;
