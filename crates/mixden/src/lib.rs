//! Conditional density estimation with mixture density networks and kernel mixture networks.
