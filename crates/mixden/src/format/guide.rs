//! A guide in a model file: its shape in the description, and its numbers in tensors.

use mixden_data::Result;
use mixden_kernel::Matrix;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};

use crate::format::alike::{Convert, alike};
use crate::format::tensors::{Tensor, bad};
use crate::format::v1::saved;
use crate::guide::columns::{Columns, Extent, Warp};
use crate::guide::predictor::{Expansion, Guide};
use crate::guide::prior::Kernels;
use crate::guide::trend::Trends;
use crate::limits;

/// Sums and products of numbers up to this size stay finite.
const LARGEST: f32 = 1e16;

saved! {
    #[serde(deny_unknown_fields)]
    pub(super) struct GuideV2 {
        pub columns: ColumnsV2,
        pub extents: Vec<ExtentV2>,
        pub intercepts: Vec<f32>,
        pub kernels: Option<KernelsV2>,
    }

    #[serde(deny_unknown_fields)]
    pub(super) struct ColumnsV2 {
        pub squashed: Vec<bool>,
        pub extents: Vec<ExtentV2>,
        pub numeric: usize,
        pub codes: Vec<Vec<u32>>,
    }

    #[serde(deny_unknown_fields)]
    pub(super) struct ExtentV2 {
        pub least: f32,
        pub most: f32,
        pub center: f32,
        pub scale: f32,
    }

    #[serde(deny_unknown_fields)]
    pub(super) struct KernelsV2 {
        pub warps: Vec<WarpV2>,
        /// Of the Matérn kernels of order 3/2 and 1/2.
        pub amplitudes: [f32; 2],
        pub centers: usize,
    }

    #[serde(deny_unknown_fields)]
    pub(super) struct WarpV2 {
        pub knots: Vec<f32>,
        pub heights: Vec<f32>,
    }
}

alike!(u32);
alike! {
    ColumnsV2 = Columns { squashed, extents, numeric, codes }
    ExtentV2 = Extent { least, most, center, scale }
    WarpV2 = Warp { knots, heights }
}

const SLOPES: &str = "slopes";
const TRENDS: &str = "trends";
const TREND_VARIANCES: &str = "trend_variances";
const MAPS: [&str; 2] = ["smooth_map", "rough_map"];
const CENTERS: &str = "centers";
const WEIGHTS: &str = "weights";

fn are_sane<'a>(values: impl IntoIterator<Item = &'a f32>) -> bool {
    values.into_iter().all(|value| value.abs() <= LARGEST)
}

impl GuideV2 {
    /// The description, and tensors whose names start with `prefix`.
    pub fn of(guide: &Guide, prefix: &str) -> (Self, Vec<Tensor>) {
        let tensor = |name: &str, matrix: &Matrix, rows: usize| {
            let values = (0..rows).flat_map(|row| matrix.view().row(row));
            let bytes = values.flat_map(|value| value.to_le_bytes()).collect();
            (format!("{prefix}.{name}"), Dtype::F32, vec![rows, matrix.shape.cols], bytes)
        };
        let mut tensors = vec![tensor(SLOPES, &guide.slopes, guide.columns.width())];
        let Trends { slopes, variances } = &guide.trends;
        tensors.extend(
            [(TRENDS, slopes), (TREND_VARIANCES, variances)]
                .map(|(name, it)| tensor(name, it, it.shape.rows)),
        );
        let kernels =
            guide.expansion.as_ref().map(|Expansion { kernels, centers, weights, .. }| {
                let count = centers.shape.rows;
                tensors.extend(
                    MAPS.iter()
                        .zip(&kernels.maps)
                        .map(|(name, map)| tensor(name, map, map.shape.rows)),
                );
                tensors.extend([tensor(CENTERS, centers, count), tensor(WEIGHTS, weights, count)]);
                KernelsV2 {
                    warps: kernels.warps.clone().convert(),
                    amplitudes: kernels.amplitudes,
                    centers: count,
                }
            });
        let saved = Self {
            columns: guide.columns.clone().convert(),
            extents: guide.extents.clone().convert(),
            intercepts: guide.intercepts.clone(),
            kernels,
        };
        (saved, tensors)
    }

    /// The guide, checked by itself. [`Guide::suits`] tells whether it belongs to a model.
    pub fn fill(self, prefix: &str, tensors: &SafeTensors) -> Result<Guide> {
        let read = |name: &str, rows: usize, cols: usize| {
            let name = format!("{prefix}.{name}");
            let found = tensors
                .tensor(&name)
                .ok()
                .filter(|it| it.dtype() == Dtype::F32 && it.shape() == [rows, cols]);
            let found =
                found.ok_or_else(|| bad(format!("the tensor `{name}` is missing or misshapen")))?;
            limits::FILE_MEMORY.check::<[f32; 5]>(rows * (cols + mixden_kernel::MAX_LANES))?;
            let mut matrix = Matrix::zeros(rows, cols);
            let mut values =
                found.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
            for row in matrix.rows_mut() {
                row[..cols].iter_mut().zip(&mut values).for_each(|(out, value)| *out = value);
            }
            if are_sane(matrix.data.iter()) {
                Ok(matrix)
            } else {
                Err(bad(format!("`{name}` holds an impossible value")))
            }
        };
        if !self.is_valid() {
            return Err(bad("the guide's description is impossible"));
        }
        let (columns, dims): (Columns, _) = (self.columns.convert(), self.extents.len());
        let expansion = self.kernels.map(|KernelsV2 { warps, amplitudes, centers }| {
            let axes = columns.axes();
            if warps.len() != axes || axes == 0 {
                return Err(bad("the guide's kernels don't suit its columns"));
            }
            let maps = [read(MAPS[0], axes, axes)?, read(MAPS[1], axes, axes)?];
            let kernels = Kernels { warps: warps.convert(), maps, amplitudes };
            Ok(Expansion::new(
                kernels,
                read(CENTERS, centers, axes)?,
                &read(WEIGHTS, centers, dims)?,
            ))
        });
        let variances = read(TREND_VARIANCES, columns.extents.len(), dims)?;
        if variances.data.iter().any(|&variance| variance < 0.0) {
            return Err(bad("a trend's variance is negative"));
        }
        Ok(Guide {
            expansion: expansion.transpose()?,
            slopes: read(SLOPES, columns.width(), dims)?,
            trends: Trends { slopes: read(TRENDS, columns.extents.len(), dims)?, variances },
            columns,
            extents: self.extents.convert(),
            intercepts: self.intercepts,
        })
    }

    fn is_valid(&self) -> bool {
        let ColumnsV2 { squashed, extents, numeric, codes } = &self.columns;
        let is_extent = |it: &ExtentV2| {
            are_sane(&[it.least, it.most, it.center, it.scale])
                && it.least <= it.most
                && it.scale > 0.0
        };
        let is_warp = |WarpV2 { knots, heights }: &WarpV2| {
            knots.len() >= 2
                && knots.len() == heights.len()
                && knots.is_sorted_by(|a, b| a < b)
                && are_sane(knots.iter().chain(heights))
        };
        let mut amplitudes = self.kernels.iter().flat_map(|kernels| &kernels.amplitudes);
        squashed.len() == extents.len()
            && (extents.len()..=u32::MAX as usize).contains(numeric)
            && codes.iter().all(|codes| codes.is_sorted_by(|a, b| a < b))
            && extents.iter().chain(&self.extents).all(is_extent)
            && !self.extents.is_empty()
            && self.intercepts.len() == self.extents.len()
            && are_sane(&self.intercepts)
            && amplitudes.all(|value| (0.0..=LARGEST).contains(value))
            && self.kernels.iter().flat_map(|kernels| &kernels.warps).all(is_warp)
    }
}

#[cfg(test)]
mod tests {
    use safetensors::tensor::TensorView;
    use serde_json::{Value, json};

    use super::*;
    use crate::guide::fit::GuideKind;
    use crate::guide::tests::Specimen;

    fn reopened(description: &Value, tensors: &[Tensor]) -> Result<Guide> {
        let views = tensors.iter().map(|(name, dtype, shape, data)| {
            (name, TensorView::new(*dtype, shape.clone(), data).unwrap())
        });
        let bytes = safetensors::serialize(views, None).unwrap();
        let saved: GuideV2 = serde_json::from_str(&description.to_string()).map_err(bad)?;
        saved.fill("guide", &SafeTensors::deserialize(&bytes).unwrap())
    }

    #[test]
    fn a_guide_reopens_whole_and_damage_is_refused() {
        let table = Specimen::curved(150);
        let guide = table.fit(GuideKind::Kernel).0;
        let (saved, tensors) = GuideV2::of(&guide, "guide");
        let description = serde_json::to_value(saved).unwrap();
        let again = reopened(&description, &tensors).unwrap();
        assert!(again.suits(&table.layout, 2) && !again.suits(&table.layout, 1));
        assert_eq!(table.predicted(&again), table.predicted(&guide));

        for (place, value) in [
            ("/columns/numeric", json!(u64::MAX)),
            ("/columns/numeric", json!(4)),
            ("/columns/squashed", json!([])),
            ("/columns/codes/0/0", json!(9)),
            ("/extents/0/scale", json!(0)),
            ("/intercepts", json!([0])),
            ("/kernels/amplitudes/0", json!(-1)),
            ("/kernels/centers", json!(u64::MAX)),
            ("/kernels/warps", json!([])),
            ("/kernels/warps/0/knots/0", json!(99)),
            ("/kernels/warps/0/heights", json!([0])),
        ] {
            let mut damaged = description.clone();
            *damaged.pointer_mut(place).unwrap() = value;
            assert!(reopened(&damaged, &tensors).is_err(), "{place}");
        }
        for index in 0..tensors.len() {
            let mut damaged = tensors.clone();
            damaged[index].3[..4].copy_from_slice(&f32::NAN.to_le_bytes());
            assert!(reopened(&description, &damaged).is_err());
        }
    }
}
