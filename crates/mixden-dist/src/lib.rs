//! Batches of mixture distributions with exact quantiles, moments and risk measures.
