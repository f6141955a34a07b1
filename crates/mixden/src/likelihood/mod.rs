//! From a network's outputs to a loss and its gradient, or to a mixture.

pub(crate) mod counts;
pub(crate) mod decode;
pub(crate) mod dependence;
pub(crate) mod exact;
pub(crate) mod group;
pub(crate) mod head;
pub(crate) mod interval;
pub(crate) mod kmn_loss;
pub(crate) mod loss;
pub(crate) mod mdn;
pub(crate) mod mdn_loss;
pub(crate) mod mixed;
pub(crate) mod targets;
pub(crate) mod tile;
