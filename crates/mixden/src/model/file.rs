//! The model file: safetensors with a JSON description and a checksum.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use mixden_dist::TargetSpace;
use mixden_kernel::Buffer;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use super::{Calibration, Model, Summary};
use crate::ensemble::Ensemble;
use crate::head::{Head, Mixture};
use crate::network::{Architecture, Network};
use crate::{AtomicFile, Config, Curve, Error, ModelKind, Result, Schema, limits};

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT_VERSION: u64 = 1;

const DESCRIPTION_KEY: &str = "mixden";
/// The only tensor of bytes. The container stores narrower types last, so this ends the file.
const CHECKSUM: &str = "crc32";
const CALIBRATION: &str = "calibration";
const CHECKSUM_BYTES: usize = 4;
const LENGTH_BYTES: usize = 8;

#[derive(Deserialize)]
struct Version {
    format: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    format: u64,
    config: Config,
    schema: Schema,
    space: Arc<TargetSpace>,
    ensemble: Outline,
    baseline: Outline,
    summary: Summary,
    curves: Vec<Curve>,
    /// The rows of the conformal calibration, if there is one.
    calibration_rows: Option<usize>,
}

/// An ensemble, without its parameters.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Outline {
    architecture: Architecture,
    head: Head,
    members: usize,
}

fn bad(problem: impl ToString) -> Error {
    Error::BadModelFile(problem.to_string())
}

impl Model {
    /// Writes the model. Any earlier file stays whole until the new one is on disk.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        AtomicFile::save(path, &self.to_bytes()?)
    }

    /// Reads a model, checking all of it. Nothing in the file is run.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failed = |source| Error::Io { path: path.into(), source };
        let (mut file, mut bytes) = (std::fs::File::open(path).map_err(failed)?, Vec::new());
        // A large table given in a model's place is refused before it is read.
        Read::by_ref(&mut file)
            .take(LENGTH_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(failed)?;
        header_length(&bytes)?;
        file.read_to_end(&mut bytes).map_err(failed)?;
        Self::from_bytes(&bytes)
    }

    /// The contents of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let weights = self.ensemble.network.size * self.ensemble.members.len();
        limits::FILE_MEMORY.check::<[f32; limits::SAVING_COPIES]>(weights)?;
        let description = Description {
            format: FORMAT_VERSION,
            config: self.config.clone(),
            schema: self.schema.clone(),
            space: Arc::clone(&self.space),
            ensemble: self.ensemble.outline(),
            baseline: self.baseline.outline(),
            summary: self.summary.clone(),
            curves: self.curves.clone(),
            calibration_rows: Some(self.calibration.rows()).filter(|&rows| rows > 0),
        };
        let metadata = HashMap::from([(
            DESCRIPTION_KEY.into(),
            serde_json::to_string(&description).map_err(bad)?,
        )]);
        let mut tensors = self.ensemble.tensors("ensemble");
        tensors.extend(self.baseline.tensors("baseline"));
        tensors.extend(self.calibration.tensor());
        tensors.push((CHECKSUM.into(), Dtype::U8, vec![CHECKSUM_BYTES], vec![0; CHECKSUM_BYTES]));
        let views = tensors.iter().map(|(name, dtype, shape, data)| {
            Ok((name, TensorView::new(*dtype, shape.clone(), data).map_err(bad)?))
        });
        let mut bytes = safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))
            .map_err(bad)?;
        header_length(&bytes)?;
        let (body, checksum) = bytes.split_last_chunk_mut().expect("the checksum is there");
        *checksum = crc32fast::hash(body).to_le_bytes();
        Ok(bytes)
    }

    /// Reads the contents of a model's file, checking all of it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        // Parsed, JSON can take 32 times the room of its text.
        limits::FILE_MEMORY.check::<[u8; 32]>(header_length(bytes)?)?;
        let damaged = |_| bad("it is cut short or damaged");
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = header.metadata().as_ref().and_then(|metadata| metadata.get(DESCRIPTION_KEY));
        let text = text.ok_or_else(|| bad("it holds tensors, but not a mixden model"))?;
        match serde_json::from_str(text) {
            Ok(Version { format }) if format > FORMAT_VERSION => {
                return Err(Error::NewerModelFile { found: format, supported: FORMAT_VERSION });
            }
            _ if bytes
                .split_last_chunk()
                .is_none_or(|(body, sum)| crc32fast::hash(body).to_le_bytes() != *sum) =>
            {
                return Err(bad("it was altered or damaged, for its checksum doesn't match"));
            }
            _ => {}
        }
        let Description {
            format,
            config,
            schema,
            space,
            ensemble,
            baseline,
            summary,
            curves,
            calibration_rows,
        } = serde_json::from_str(text).map_err(bad)?;
        if format != FORMAT_VERSION {
            return Err(bad(format!("there is no format {format}")));
        }
        config.check().map_err(bad)?;
        let offered = schema.offered().into_iter().map(String::from).collect();
        let (roles, inputs) = (schema.roles().clone(), schema.inputs().to_vec());
        let schema = Schema::from_parts(roles, inputs, schema.left_out().to_vec(), offered)?;
        space.validate().map_err(bad)?;
        let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
        let ensembles =
            [ensemble.fill("ensemble", &tensors)?, baseline.fill("baseline", &tensors)?];
        let calibration =
            calibration_rows.map(|rows| Calibration::read(&tensors, space.dims(), rows));
        let calibration = calibration.transpose()?.unwrap_or_default();
        let model =
            Self { calibration, ..Self::new(config, schema, space, ensembles, summary, curves) };
        if model.is_consistent() { Ok(model) } else { Err(bad("its parts don't belong together")) }
    }

    fn is_consistent(&self) -> bool {
        let fits_space = |head: &Head| {
            (head.dims, head.masses) == (self.space.dims(), self.space.point_masses.len())
        };
        let kind = match self.ensemble.network.head.mixture {
            Mixture::Mdn(_) => ModelKind::Mdn,
            Mixture::Kmn(_) => ModelKind::Kmn,
        };
        fits_space(&self.ensemble.network.head)
            && fits_space(&self.baseline.network.head)
            && self.space.dims() == self.schema.roles().targets.len()
            && self.ensemble.network.architecture.reads(&self.schema.layout())
            && self.baseline.network.architecture == Architecture::blind()
            && (self.config.model, self.config.n_members)
                == (Some(kind), Some(self.ensemble.members.len()))
            && self.curves.iter().all(|curve| {
                curve.training.len() == curve.epochs.len()
                    && [0, curve.epochs.len()].contains(&curve.validation.len())
            })
    }
}

/// Checks the container's first bytes, which give the length of its JSON header.
fn header_length(bytes: &[u8]) -> Result<usize> {
    match bytes.split_first_chunk::<LENGTH_BYTES>() {
        Some((length, [b'{', ..])) if length[5..] == [0; 3] => {
            let length = u64::from_le_bytes(*length) as usize;
            limits::HEADER_BYTES.check(length).map(|()| length)
        }
        Some((_, [_, ..])) => Err(bad("it wasn't written by mixden")),
        _ => Err(bad("it is empty or cut short")),
    }
}

impl Calibration {
    /// A tensor of (targets + 1) × rows, if there are any rows.
    fn tensor(&self) -> Option<(String, Dtype, Vec<usize>, Vec<u8>)> {
        let bytes = self.scores.iter().flatten().flat_map(|score| score.to_le_bytes());
        let shape = vec![self.scores.len(), self.rows()];
        (self.rows() > 0).then(|| (CALIBRATION.into(), Dtype::F64, shape, bytes.collect()))
    }

    fn read(tensors: &SafeTensors, dims: usize, rows: usize) -> Result<Self> {
        let tensor = tensors.tensor(CALIBRATION).ok().filter(|tensor| {
            rows > 0 && tensor.dtype() == Dtype::F64 && tensor.shape() == [dims + 1, rows]
        });
        let tensor = tensor.ok_or_else(|| bad("the calibration is missing or misshapen"))?;
        let lists = tensor.data().as_chunks().0.chunks(rows);
        let scores =
            lists.map(|list| list.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect());
        let calibration = Self { scores: scores.collect() };
        if calibration.is_valid() {
            Ok(calibration)
        } else {
            Err(bad("the calibration's scores aren't sorted probabilities"))
        }
    }
}

impl Ensemble {
    fn outline(&self) -> Outline {
        let Network { architecture, head, .. } = self.network.clone();
        Outline { architecture, head, members: self.members.len() }
    }

    /// For each block, a tensor of members × rows × columns.
    fn tensors(&self, prefix: &str) -> Vec<(String, Dtype, Vec<usize>, Vec<u8>)> {
        let tensors = self.network.blocks().into_iter().map(|(name, block)| {
            let values =
                self.members.iter().flat_map(|member| block.places().map(|place| member[place]));
            let shape = vec![self.members.len(), block.shape.rows, block.shape.cols];
            (
                format!("{prefix}.{name}"),
                Dtype::F32,
                shape,
                values.flat_map(f32::to_le_bytes).collect(),
            )
        });
        tensors.collect()
    }
}

impl Outline {
    fn fill(self, prefix: &str, tensors: &SafeTensors) -> Result<Ensemble> {
        limits::MEMBERS.check(self.members)?;
        let network = Network::new(self.architecture, self.head)?;
        limits::WEIGHTS.check(network.size * self.members)?;
        // Every tensor is found before any memory is taken on the description's word.
        let blocks = network.blocks().into_iter().map(|(name, block)| {
            let name = format!("{prefix}.{name}");
            let shape = [self.members.max(1), block.shape.rows, block.shape.cols];
            match tensors.tensor(&name) {
                Ok(tensor)
                    if self.members > 0
                        && tensor.dtype() == Dtype::F32
                        && tensor.shape() == shape =>
                {
                    Ok((block, tensor.data()))
                }
                _ => Err(bad(format!("the tensor `{name}` is missing or misshapen"))),
            }
        });
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        limits::FILE_MEMORY.check::<f32>(network.size * self.members)?;
        let mut members: Vec<Buffer> = vec![network.zeros(); self.members];
        for (block, data) in blocks {
            let mut values = data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            for member in &mut members {
                block.places().zip(&mut values).for_each(|(place, value)| member[place] = value);
            }
        }
        if !members.iter().all(|member| member.iter().all(|value| value.is_finite())) {
            return Err(bad("a weight isn't finite"));
        }
        Ok(Ensemble { network, members })
    }
}
