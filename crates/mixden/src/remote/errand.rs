//! Work that is sent to a shard, because it needs the inputs of rows that lie there.
//!
//! An errand brings all else that it needs, and leaves nothing behind. So it can be run again, on
//! any machine that has the shard.

use mixden_data::{Error, Inputs, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::progress::Task;
use crate::remote::shard::ShardRows;

/// The machines that hold a table's shards.
pub trait Shards: Send + Sync {
    /// What [`serve`](crate::cluster::serve) makes of a shard's bytes and this errand. It is called
    /// from several threads at once.
    fn ask(&self, shard: usize, errand: Vec<u8>) -> Result<Vec<u8>>;
}

pub(crate) trait Errand: Serialize + DeserializeOwned {
    const NAME: &str;
    type Reply: Serialize + DeserializeOwned + Send;

    /// `inputs` has the rows that it was sent for, in their order.
    fn run(self, inputs: Inputs, task: Task) -> Result<Self::Reply>;
}

/// Bytes for another process that runs the same release.
pub(crate) fn pack(value: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(|error| Error::Source(error.into()))
}

pub(crate) fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    rmp_serde::from_slice(bytes).map_err(garbled)
}

pub(crate) fn garbled(cause: impl std::fmt::Display) -> Error {
    let advice = "every machine needs the same release of mixden";
    Error::Source(
        format!("a message from another machine is unreadable ({cause}); {advice}").into(),
    )
}

/// Runs an errand at a shard, and waits for the reply.
pub(super) fn send<E: Errand>(
    shards: &dyn Shards,
    shard: usize,
    rows: &ShardRows,
    errand: &E,
) -> Result<E::Reply> {
    let bytes = [pack(&E::NAME)?, pack(&(rows, errand))?].concat();
    unpack::<Option<E::Reply>>(&shards.ask(shard, bytes)?)?.ok_or(Error::Diverged)
}

/// An errand's name, and the rest of its bytes.
pub(crate) fn open(mut bytes: &[u8]) -> Result<(String, &[u8])> {
    Ok((rmp_serde::from_read(&mut bytes).map_err(garbled)?, bytes))
}

/// The reply to an opened errand. Divergence is a reply too, since the sender then tries again.
pub(crate) fn answer<E: Errand>(shard: &[u8], rest: &[u8], task: Task) -> Result<Vec<u8>> {
    let (rows, errand): (ShardRows, E) = unpack(rest)?;
    match errand.run(rows.read(shard)?, task) {
        Err(Error::Diverged) => pack(&None::<E::Reply>),
        reply => pack(&Some(reply?)),
    }
}
