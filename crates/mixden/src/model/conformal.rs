//! A model's calibration on a table, and the sets that it then predicts.

use mixden_data::rows::cases::of_cases;
use mixden_data::{Frame, Result, Source};
use mixden_dist::Region;

use crate::model::calibration;
use crate::model::calibration::Calibration;
use crate::model::fitted::Model;

impl Model {
    /// This model, calibrated on rows that it wasn't fitted to. Its intervals and regions then
    /// cover a new row at least as often as asked, if that row is exchangeable with these.
    ///
    /// Each row with some weight counts once, or as often as its frequency says. Censored and
    /// truncated rows are refused.
    pub fn conformalize(&self, source: &dyn Source) -> Result<Self> {
        let (mut calibration, mut counts) = (Calibration::default(), Vec::new());
        self.scan_batches(source, &mut |batch| {
            calibration::check_whole(&batch.observed, |index| batch.row_number(index))?;
            counts.extend(batch.observed.frequencies.iter().flatten());
            calibration.extend(&batch.predicted, &batch.observed.targets)
        })?;
        if !counts.is_empty() {
            calibration.scores.iter_mut().for_each(|scores| *scores = of_cases(scores, &counts));
        }
        Ok(Self { calibration: calibration.sorted()?, ..self.clone() })
    }

    /// What [`Self::conformalize`] found.
    pub fn calibration(&self) -> &Calibration {
        &self.calibration
    }

    /// An interval for each row and target: conformal if the model is calibrated, else central.
    pub fn predict_interval(&self, frame: &Frame, coverage: f64) -> Result<Vec<[f64; 2]>> {
        self.calibration.interval(&self.predict(frame)?, coverage)
    }

    /// Each row's highest-density region of one target: conformal if the model is calibrated.
    pub fn predict_region(&self, frame: &Frame, coverage: f64) -> Result<Vec<Region>> {
        self.calibration.region(&self.predict(frame)?, coverage)
    }
}
