//! A model's conformal calibration on a table.

use anyhow::Result;
use mixden::Model;
use mixden_data::files::Table;

use crate::flags::outcomes::OutcomeFlags;
use crate::input;
use crate::output::progress::StageBar;

/// The model, calibrated. It keeps the roles of its fit.
pub fn conformalize(model: &Model, table: &Table, outcomes: &OutcomeFlags) -> Result<Model> {
    let reading = outcomes.apply(model, table)?;
    let rows = input::inputs_and_targets(&reading, table, &[])?;
    let calibrated = reading.conformalize(&StageBar::new("calibrating").following(&rows));
    Ok(calibrated.map_err(|error| table.locate(error))?.with_roles(model.schema().roles())?)
}
