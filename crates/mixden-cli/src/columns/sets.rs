//! The columns of `predict` that aren't one number from one target's distribution: intervals,
//! regions, modes, and the signs of an unreliable row.

use std::borrow::Cow;

use anyhow::{Result, bail};
use mixden::dist::{Censoring, JointMode, LatentOutcome, Mode};
use mixden::{Calibration, Distribution, Error, Frame, Model};
use mixden_data::files::{Cells, Want};
use mixden_data::text::describe_silence;
use mixden_trust::WeightedSum;

use crate::columns::queries::{for_each_target, split};
use crate::flags::values::probability;
use crate::input::Wanted;
use crate::output::terminal::note;

#[derive(clap::Args)]
#[command(next_help_heading = "Sets (conformal if the model is calibrated) and cautions")]
pub struct SetFlags {
    /// Intervals of this coverage, as columns such as lower0.9 and upper0.9
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = probability)]
    interval: Vec<f64>,
    /// Highest-density regions: their intervals for one target, and the density that bounds them
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = probability)]
    region: Vec<f64>,
    /// Whether the table's own targets lie in the region of this coverage
    #[arg(long, value_name = "P,...", value_delimiter = ',', value_parser = probability)]
    inside: Vec<f64>,
    /// Every peak of the density, and the density there
    #[arg(long)]
    modes: bool,
    /// Every peak of the targets' joint density, highest first, and the density there
    #[arg(long)]
    joint_modes: bool,
    /// Predict a weighted sum of the targets: 0.5,0.5 or a=1,b=-1. A weight may be a column's name
    #[arg(long, visible_alias = "weights", value_name = "WEIGHT,...", allow_hyphen_values = true, conflicts_with_all = ["inside", "spread"])]
    linear: Option<WeightedSum>,
    /// Predict the other targets given this one's value in the table; may be repeated
    #[arg(long, value_name = "TARGET", conflicts_with_all = ["inside", "spread"])]
    given: Vec<String>,
    /// How far the ensemble's members disagree, in the target's units
    #[arg(long)]
    spread: bool,
    /// The first input, if any, that is unlike those in training
    #[arg(long)]
    outside: bool,
}

/// Those flags, checked against a model.
pub struct SetColumns<'a> {
    flags: &'a SetFlags,
    model: &'a Model,
    calibration: Cow<'a, Calibration>,
    /// The places of the given targets among the model's.
    given: Vec<usize>,
    /// The targets that aren't given.
    rest: Vec<String>,
    /// What is predicted: those, or their sum.
    pub targets: Vec<&'a str>,
}

impl SetFlags {
    /// Whether results were asked for, and not only cautions.
    pub fn replaces_defaults(&self) -> bool {
        self.modes || self.joint_modes || self.levels().next().is_some()
    }

    fn levels(&self) -> impl Iterator<Item = &f64> {
        self.interval.iter().chain(&self.region).chain(&self.inside)
    }

    pub fn for_model<'a>(&'a self, model: &'a Model) -> Result<SetColumns<'a>> {
        let all = &model.schema().roles().targets;
        let find = |name: &String| {
            mixden_data::find_name(all, name).or_else(|_| {
                bail!("`--given`: `{name}` isn't among the targets, `{}`", all.join("`, `"))
            })
        };
        let mut given = self.given.iter().map(find).collect::<Result<Vec<_>>>()?;
        given.sort_unstable();
        given.dedup();
        let rest = (0..all.len()).filter(|target| !given.contains(target));
        let mut targets = Vec::from_iter(rest.map(|target| &*all[target]));
        if targets.is_empty() {
            bail!("`--given` leaves no target to predict");
        }
        let rest = Vec::from_iter(targets.iter().map(|&name| name.to_owned()));
        if let Some(sum) = &self.linear {
            sum.of_targets(&rest)?;
            targets = vec!["sum"];
        }
        let mut calibration = Cow::Borrowed(model.calibration());
        let changed = self.linear.as_ref().map(|_| "linear").or(given.first().map(|_| "given"));
        if let Some(flag) = changed
            && calibration.rows() > 0
            && self.levels().next().is_some()
        {
            note(&format!(
                "the calibration doesn't apply with `--{flag}`, so the sets aren't conformal"
            ));
            calibration = Cow::default();
        }
        if let Some(level) = self.levels().find(|&&level| calibration.is_too_small(level)) {
            note(&format!(
                "{} calibration rows are too few to promise a coverage of {level}, so those sets \
                 are unbounded",
                calibration.rows()
            ));
        }
        if let Some(place) = describe_silence(model.space()).filter(|_| self.replaces_defaults()) {
            note(&format!(
                "the data say nothing {place}, so any part of a set or any mode beyond it is an \
                 extrapolation"
            ));
        }
        Ok(SetColumns { flags: self, model, calibration, given, rest, targets })
    }
}

impl SetColumns<'_> {
    /// The numbers of the targets that get columns. A weighted sum, whose targets have no point
    /// masses, stands as the first.
    pub fn predicted(&self) -> Vec<usize> {
        let rest = (0..self.model.space().dims()).filter(|target| !self.given.contains(target));
        rest.take(self.targets.len()).collect()
    }

    /// The targets and the weights that have to be read from the table.
    pub fn wanted(&self) -> Vec<Wanted<'_>> {
        let weights = self.flags.linear.iter().flat_map(WeightedSum::columns);
        weights.map(|name| (name, Want::Number)).chain(self.read_targets()).collect()
    }

    fn read_targets(&self) -> Vec<Wanted<'_>> {
        let all = self.model.schema().roles().targets.iter().enumerate();
        let read = all.filter(|(at, _)| !self.flags.inside.is_empty() || self.given.contains(at));
        read.map(|(_, name)| (&**name, Want::Number)).collect()
    }

    /// The values of the wanted targets, row by row.
    fn read(&self, frame: &Frame) -> mixden::Result<Vec<f64>> {
        let columns = self.read_targets().into_iter().map(|(name, _)| frame.times(name));
        let columns = columns.collect::<mixden::Result<Vec<_>>>()?;
        Ok((0..frame.rows()).flat_map(|row| columns.iter().map(move |cells| cells[row])).collect())
    }

    /// The distributions of the targets that aren't given, or of their sum.
    pub fn predict(&self, frame: &Frame) -> mixden::Result<Distribution> {
        let predicted = self.predict_rest(frame)?;
        let Some(sum) = &self.flags.linear else { return Ok(predicted) };
        Ok(predicted.linear(&sum.of_rows(&self.rest, frame, |row| frame.first_row() + row + 1)?)?)
    }

    fn predict_rest(&self, frame: &Frame) -> mixden::Result<Distribution> {
        let predicted = self.model.predict(frame)?;
        if self.given.is_empty() {
            return Ok(predicted);
        }
        let (values, width) = (self.read(frame)?, self.given.len());
        let kind = |at: usize| &self.model.space().kinds[self.given[at % width]];
        let is_impossible = |&at: &usize| {
            kind(at).observe(values[at], Censoring::None) == LatentOutcome::Impossible
        };
        if let Some(at) = (0..values.len()).find(is_impossible) {
            return Err(Error::BadCell {
                row: frame.first_row() + at / width + 1,
                column: self.read_targets()[at % width].0.into(),
                problem: "a given target must be present, within its bounds and on any grid".into(),
            });
        }
        Ok(predicted.conditional(&self.given, &values)?)
    }

    pub fn names(&self) -> Vec<String> {
        let (flags, is_single) = (self.flags, self.targets.len() == 1);
        let each_target = |names: &[String]| for_each_target(&self.targets, names);
        let mut names = Vec::new();
        for level in &flags.interval {
            names.extend(each_target(&[format!("lower{level}"), format!("upper{level}")]));
        }
        for level in &flags.region {
            names.extend(is_single.then(|| format!("region{level}")));
            names.push(format!("threshold{level}"));
        }
        names.extend(flags.inside.iter().map(|level| format!("inside{level}")));
        if flags.modes {
            names.extend(each_target(&["modes".into(), "mode_densities".into()]));
        }
        if flags.joint_modes {
            names.extend(["joint_modes".into(), "joint_mode_densities".into()]);
        }
        if flags.spread {
            names.extend(each_target(&["spread".into()]));
        }
        names.extend(flags.outside.then(|| "outside".into()));
        names
    }

    /// The columns of [`Self::names`].
    pub fn columns(&self, predicted: &Distribution, frame: &Frame) -> mixden::Result<Vec<Cells>> {
        let (flags, dims, mut columns) = (self.flags, predicted.dims(), Vec::new());
        for &level in &flags.interval {
            let ends = self.calibration.interval(predicted, level)?;
            columns.extend(split(ends.as_flattened(), 2 * dims));
        }
        for &level in &flags.region {
            if dims > 1 {
                columns
                    .push(self.calibration.threshold(predicted, level, frame.first_row())?.into());
                continue;
            }
            let regions = self.calibration.region(predicted, level)?;
            columns.push(texts(regions.iter().map(|region| format!("{:?}", region.intervals))));
            columns.push(Vec::from_iter(regions.iter().map(|region| region.threshold)).into());
        }
        for &level in &flags.inside {
            columns.push(self.inside(predicted, frame, level)?);
        }
        for target in (0..dims).filter(|_| flags.modes) {
            let modes = predicted.marginal(target)?.modes()?;
            for part in [|mode: &Mode| mode.value, |mode: &Mode| mode.density] {
                let list = |row: &Vec<Mode>| format!("{:?}", Vec::from_iter(row.iter().map(part)));
                columns.push(texts(modes.iter().map(list)));
            }
        }
        if flags.joint_modes {
            let peaks = predicted.joint_modes()?;
            let places = |row: &Vec<JointMode>| {
                format!("{:?}", Vec::from_iter(row.iter().map(|it| &it.values)))
            };
            let heights = |row: &Vec<JointMode>| {
                format!("{:?}", Vec::from_iter(row.iter().map(|it| it.density)))
            };
            columns.extend([texts(peaks.iter().map(places)), texts(peaks.iter().map(heights))]);
        }
        if flags.spread {
            columns.extend(split(&mixden_trust::member_spread(self.model, frame)?, dims));
        }
        if flags.outside {
            let (schema, found) = (self.model.schema(), self.model.schema().outside(frame)?);
            let names = found.iter().map(|input| input.map(|input| &schema.inputs()[input].name));
            columns.push(Cells::Text(names.collect()));
        }
        Ok(columns)
    }

    /// A row without its targets gets a gap.
    fn inside(&self, predicted: &Distribution, frame: &Frame, level: f64) -> mixden::Result<Cells> {
        let y = self.read(frame)?;
        let filled = Vec::from_iter(y.iter().map(|&y| if y.is_nan() { 0.0 } else { y }));
        let inside = self.calibration.contains(predicted, &filled, level, frame.first_row())?;
        let known = |(y, inside): (&[f64], bool)| y.iter().all(|y| !y.is_nan()).then_some(inside);
        Ok(Cells::Booleans(y.chunks(predicted.dims()).zip(inside).map(known).collect()))
    }
}

fn texts(cells: impl Iterator<Item = String>) -> Cells {
    Cells::Text(cells.map(Some).collect())
}
