//! A fit of a table that no one machine can hold.
//!
//! It is the fit of [`fit`](crate::fit), run by a *client* that has every row's targets and roles,
//! but the inputs of only a sample. Any scheduler can carry the bytes between these steps:
//!
//! 1. [`begin`] gives tallies that go through [`learn`] at each partition in turn; and if the rows
//!    have frequencies, through [`count`] at each before that.
//! 2. [`Plan::new`] turns them into a schema.
//! 3. [`Plan::deal`] cuts each partition into pieces. A shard is its pieces, end to end.
//! 4. [`Plan::fit`] sends errands to the shards, where [`serve`] runs them.
//!
//! The bytes are trusted, and mean nothing to another release.

use std::cell::RefCell;
use std::sync::Arc;

use mixden_data::schema::relay::{Partitioned, Relay};
use mixden_data::{Error, Result, Roles, Schema, Source};
use rayon::ThreadPoolBuilder;
use serde::{Deserialize, Serialize};

use crate::fingerprint::row_print;
use crate::finish::held_out::Averaging;
use crate::fit::{monotone::slots::slots, problem::Problem};
use crate::guide::cases::Marking;
use crate::guide::posterior::summed::{Summing, Valuing};
use crate::limits;
use crate::model::fitted::Model;
use crate::options::config::{Config, Settings};
use crate::progress::{Monitor, Observer, Silent, Watched, supervise, supervise_on};
pub use crate::remote::errand::Shards;
use crate::remote::errand::{Errand, answer, garbled, open, pack, unpack};
use crate::remote::inputs::{Fetching, Picking, Remote, RemoteTable};
use crate::remote::shard::{Deal, row_bytes};
use crate::target::mandate::Mandate;
use crate::train::course::visit::Visit;

/// With fewer rows than this a shard, a member could have none to train on there.
const LEAST_SHARD_ROWS: usize = 20;
/// The bounds on a sample that comes to the client. However wide its rows, it has this many.
const SAMPLE_ROWS: [usize; 2] = [8_192, 250_000];
const SAMPLE_BYTES: usize = 32 << 20;
/// What a shard's row takes besides its inputs, while an errand works on it.
const WORKING_BYTES: usize = 48;
/// A fit seldom has more errands under way.
const MOST_THREADS: usize = 64;

/// The tallies before the first partition.
pub fn begin(config: &Config, roles: &Roles) -> Result<Vec<u8>> {
    config.check()?;
    Mandate::of(config, roles)?;
    pack(&Relay::new(roles.clone()))
}

/// The tallies, with the next partition's frequencies.
pub fn count(tallies: &[u8], partition: &dyn Source) -> Result<Vec<u8>> {
    let mut relay: Relay = unpack(tallies)?;
    relay.count(partition).and_then(|()| pack(&relay))
}

/// The tallies, with the next partition's rows.
pub fn learn(tallies: &[u8], partition: &dyn Source) -> Result<Vec<u8>> {
    let mut relay: Relay = unpack(tallies)?;
    relay.learn(partition).and_then(|()| pack(&relay))
}

/// Runs an errand from [`Shards::ask`] on a shard, with the threads of the option `n_jobs`.
pub fn serve(shard: &[u8], errand: &[u8], n_jobs: Option<i64>) -> Result<Vec<u8>> {
    let (name, rest) = open(errand)?;
    let answer = match &*name {
        Fetching::NAME => answer::<Fetching>,
        Picking::NAME => answer::<Picking>,
        Marking::NAME => answer::<Marking>,
        Summing::NAME => answer::<Summing>,
        Valuing::NAME => answer::<Valuing>,
        Visit::NAME => answer::<Visit>,
        Averaging::NAME => answer::<Averaging>,
        other => return Err(garbled(other)),
    };
    supervise(n_jobs, &mut Silent, |task| answer(shard, rest, task))
}

/// What has been learnt from every partition of a table.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    table: Partitioned,
    seed: u64,
}

/// What [`Plan::deal`] makes of a partition.
pub struct Dealt {
    /// One for each shard.
    pub pieces: Vec<Vec<u8>>,
    /// A fingerprint of each row's inputs, for the client.
    pub prints: Vec<u64>,
}

/// A table that has been dealt.
pub struct DealtTable<'a> {
    /// The columns of the targets and the roles, from the very partitions that were dealt.
    pub observed: &'a dyn Source,
    /// The partitions' fingerprints, end to end.
    pub prints: Vec<u64>,
    /// Where the shards lie.
    pub shards: Arc<dyn Shards>,
    /// How many there are.
    pub n_shards: usize,
    /// How many errands can run at once. It doesn't change the model.
    pub threads: usize,
    /// The most rows in a sample that comes to the client, if not the usual.
    pub sample_rows: Option<usize>,
}

impl Plan {
    /// From the tallies of all the partitions.
    pub fn new(config: &Config, tallies: &[u8]) -> Result<Self> {
        let settings = Settings::for_reading(config);
        let table = unpack::<Relay>(tallies)?.finish(settings.scaling())?;
        slots(&settings.monotone, &table.schema)?;
        Ok(Self { table, seed: settings.random_state })
    }

    /// For another machine.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        pack(self)
    }

    /// From [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        unpack(bytes)
    }

    /// That of a fit on one machine.
    pub fn schema(&self) -> &Schema {
        &self.table.schema
    }

    /// The rows to train on.
    pub fn rows(&self) -> usize {
        self.table.usable_rows()
    }

    /// The memory that all the shards take while they are worked on.
    pub fn bytes(&self) -> usize {
        self.rows() * (row_bytes(&self.schema().layout()) + WORKING_BYTES)
    }

    /// Refuses a number of shards that the table can't be dealt into.
    pub fn check(&self, n_shards: usize) -> Result<()> {
        limits::SHARDS.check(n_shards)?;
        match n_shards {
            0 => Err(Error::option("n_shards", "must be 1 or more")),
            2.. if self.rows() < LEAST_SHARD_ROWS * n_shards => Err(Error::BadTable(format!(
                "each of {n_shards} shards needs {LEAST_SHARD_ROWS} rows with a target, but the \
                 table has {} in all; lower `n_shards`",
                self.rows()
            ))),
            _ => Ok(()),
        }
    }

    /// Encodes the partition with this `index`, and deals its rows among the shards.
    pub fn deal(&self, index: usize, partition: &dyn Source, n_shards: usize) -> Result<Dealt> {
        self.check(n_shards)?;
        let (inputs, first) = self.table.encode(index, partition)?;
        let pieces = Deal { shards: n_shards, seed: self.seed }.pieces(&inputs, first);
        Ok(Dealt { pieces, prints: (0..inputs.rows).map(|row| row_print(&inputs, row)).collect() })
    }

    /// Fits a model. The same partitions, options and number of shards give the same one.
    pub fn fit(
        &self,
        config: &Config,
        table: DealtTable,
        observer: &mut dyn Observer,
    ) -> Result<Model> {
        let DealtTable { observed, prints, shards, n_shards, threads, sample_rows } = table;
        config.check()?;
        self.check(n_shards)?;
        let (schema, layout) = (self.schema(), self.schema().layout());
        let watched = Watched { source: observed, observer: &RefCell::new(&mut *observer) };
        let data = schema.dataset_without_inputs(&watched)?;
        if [data.inputs.rows, prints.len()] != [self.rows(); 2] {
            return Err(Error::changed_table());
        }
        let usual =
            (SAMPLE_BYTES / row_bytes(&layout).max(1)).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]);
        let monitor = Arc::new(Monitor::default());
        let remote = Remote::new(RemoteTable {
            shards,
            deal: Deal { shards: n_shards, seed: self.seed },
            layout,
            prints,
            sample_rows: sample_rows.map_or(usual, |rows| rows.max(LEAST_SHARD_ROWS)),
            monitor: monitor.clone(),
            fetched: Default::default(),
        });
        // Most of these threads only wait for a shard, so they may outnumber the cores.
        let pool = ThreadPoolBuilder::new().num_threads(threads.clamp(1, MOST_THREADS)).build()?;
        supervise_on(&pool, &monitor, observer, |task| {
            let problem = Problem::new(config, schema.clone(), (data, Some(remote)), None, None)?;
            problem.fit(config, None, task)
        })
    }
}
