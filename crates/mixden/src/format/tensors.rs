//! Weights and conformal scores as tensors, checked as they are read.

use mixden_data::{Error, Result};
use mixden_kernel::Buffer;
use safetensors::{Dtype, SafeTensors};

use crate::limits;
use crate::model::calibration::Calibration;
use crate::network::parameters::Network;
use crate::stack::ensemble::Part;

const CALIBRATION: &str = "calibration";

/// A name, a type, a shape and little-endian values.
pub(super) type Tensor = (String, Dtype, Vec<usize>, Vec<u8>);

pub(super) fn bad(problem: impl ToString) -> Error {
    Error::BadModelFile(problem.to_string())
}

impl Calibration {
    /// A tensor of (targets + 1) × rows, if there are any rows.
    pub(super) fn tensor(&self) -> Option<Tensor> {
        let bytes = self.scores.iter().flatten().flat_map(|score| score.to_le_bytes());
        let shape = vec![self.scores.len(), self.rows()];
        (self.rows() > 0).then(|| (CALIBRATION.into(), Dtype::F64, shape, bytes.collect()))
    }

    pub(super) fn read(tensors: &SafeTensors, dims: usize, rows: usize) -> Result<Self> {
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

impl Part {
    /// For each block, a tensor of members × rows × columns.
    pub(super) fn tensors(&self, prefix: &str) -> Vec<Tensor> {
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

impl Network {
    pub(super) fn read_members(
        &self,
        tensors: &SafeTensors,
        prefix: &str,
        count: usize,
    ) -> Result<Vec<Buffer>> {
        limits::MEMBERS.check(count)?;
        limits::WEIGHTS.check(self.size * count)?;
        // Every tensor is found before any memory is taken on the description's word.
        let blocks = self.blocks().into_iter().map(|(name, block)| {
            let name = format!("{prefix}.{name}");
            let shape = [count.max(1), block.shape.rows, block.shape.cols];
            match tensors.tensor(&name) {
                Ok(tensor)
                    if count > 0 && tensor.dtype() == Dtype::F32 && tensor.shape() == shape =>
                {
                    Ok((block, tensor.data()))
                }
                _ => Err(bad(format!("the tensor `{name}` is missing or misshapen"))),
            }
        });
        let blocks = blocks.collect::<Result<Vec<_>>>()?;
        limits::FILE_MEMORY.check::<f32>(self.size * count)?;
        let mut members: Vec<Buffer> = vec![self.zeros(); count];
        for (block, data) in blocks {
            let mut values = data.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            for member in &mut members {
                block.places().zip(&mut values).for_each(|(place, value)| member[place] = value);
            }
        }
        if !members.iter().all(|member| member.iter().all(|value| value.is_finite())) {
            return Err(bad("a weight isn't finite"));
        }
        Ok(members)
    }
}
