//! The model file: safetensors with a JSON description and a checksum.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use mixden_data::{AtomicFile, Error, Result};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use crate::format::tensors::bad;
use crate::format::v1::DescriptionV1;
use crate::format::v2::{DescriptionV2, FORMAT_VERSION};
use crate::likelihood::head::{Head, HeadKind};
use crate::likelihood::mixed::axes::HeadAxis;
use crate::limits;
use crate::model::fitted::Model;
use crate::network::architecture::Architecture;
use crate::options::choices::ModelKind;
use crate::stack::{
    ensemble::{Part, Stack},
    guidance::Footing,
};

const DESCRIPTION_KEY: &str = "mixden";
/// The only tensor of bytes. The container stores narrower types last, so this ends the file.
const CHECKSUM: &str = "crc32";
const CHECKSUM_BYTES: usize = 4;
const LENGTH_BYTES: usize = 8;

#[derive(Deserialize)]
struct Version {
    format: u64,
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
        let weights = self.ensemble.weights();
        limits::FILE_MEMORY.check::<[f32; limits::SAVING_COPIES]>(weights)?;
        let mut tensors = Vec::new();
        let description = DescriptionV2::of(self, &mut tensors);
        let metadata = HashMap::from([(
            DESCRIPTION_KEY.into(),
            serde_json::to_string(&description).map_err(bad)?,
        )]);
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
        let saved: DescriptionV2 = match serde_json::from_str::<Version>(text).map_err(bad)?.format
        {
            1 => serde_json::from_str(text).map(DescriptionV1::upgrade),
            FORMAT_VERSION => serde_json::from_str(text),
            other => return Err(bad(format!("there is no format {other}"))),
        }
        .map_err(bad)?;
        let model = saved.into_model(&SafeTensors::deserialize(bytes).map_err(damaged)?)?;
        if model.is_consistent() { Ok(model) } else { Err(bad("its parts don't belong together")) }
    }

    fn is_consistent(&self) -> bool {
        let (layout, dims) = (self.schema.layout(), self.space.dims());
        let (axes, shape) =
            (HeadAxis::all(&self.space), |it: &HeadAxis| (it.masses, it.is_rounded));
        let fits_space = |head: &Head| {
            (head.dims, head.masses) == (dims, self.space.masses())
                && head.axes.iter().map(shape).eq(axes.iter().map(shape))
        };
        let kind = |head: &Head| match &head.mixture {
            HeadKind::Mdn(mdn) => (ModelKind::Mdn, Some((mdn.family, mdn.covariance))),
            HeadKind::Kmn(_) => (ModelKind::Kmn, None),
        };
        let shape = |head: &Head| (kind(head), head.scale_form());
        let is_whole = |stack: &Stack| {
            let fits = |Part { footing, share, network, members }: &Part| {
                fits_space(&network.head)
                    && network.architecture.reads(&footing.layout(&layout, dims))
                    && (*footing == Footing::Plain || stack.guidance.is_some())
                    && (*share > 0.0 && members.len() == stack.members())
            };
            (stack.parts.iter().map(|part| part.share).sum::<f64>() - 1.0).abs() < 1e-9
                && stack.parts.iter().all(fits)
                && stack
                    .guidance
                    .iter()
                    .all(|it| it.guide.suits(&layout, dims) && (1e-12..1e30).contains(&it.unit))
        };
        let baseline = &self.baseline.stacks[0].parts[0].network;
        !self.ensemble.stacks.is_empty()
            && self.ensemble.stacks.iter().all(is_whole)
            && self
                .ensemble
                .parts()
                .all(|part| shape(&part.network.head) == shape(self.ensemble.head()))
            && [self.ensemble.head(), &baseline.head]
                .iter()
                .all(|head| head.family().is_count() == self.space.is_of_counts())
            && self.schema.roles().known().is_none_or(|(_, role)| {
                (role == mixden_data::Role::Exposure) == self.space.is_of_counts()
            })
            && fits_space(&baseline.head)
            && dims == self.schema.roles().targets.len()
            && baseline.architecture == Architecture::blind()
            && (self.config.model, self.config.n_members)
                == (Some(kind(self.ensemble.head()).0), Some(self.ensemble.members()))
            && self.ensemble.finishing.suits(&self.space)
            && self.ensemble.effects.iter().all(|it| dims == 1 && it.suits(layout.continuous))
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
