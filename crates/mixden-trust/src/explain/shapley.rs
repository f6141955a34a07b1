//! How much each input moves a row's prediction from that of the background.
//!
//! A coalition's worth is the mean prediction over the background's rows, each given the explained
//! row's values of the inputs in the coalition. Shapley values are linear in the worth, so each
//! background row is a game of its own, among only the inputs in which the two rows differ.

use mixden::{Frame, Model, Result, Source, dist::Memory};
use mixden_data::Inputs;

use crate::explain::background::{Background, EncodedColumn, ExplainOptions, typical_row};
use crate::explain::{game::Game, statistic::Gauge};
use crate::random::RandomUse;

/// Fewer rows than this say too little of what is usual to be their own background.
const LEAST_OWN_ROWS: usize = 20;
/// Games are evaluated together until they have this many coalitions.
const BATCH_ROWS: usize = 4096;
/// The most encoded values in the rows that are mixed at a time.
const MIXED_VALUES: usize = 1 << 21;

/// Shapley values. In each row they sum to its prediction less the base.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The model's inputs, and then any exposure or offset.
    pub names: Vec<String>,
    /// The background's mean prediction.
    pub base: f64,
    /// Rows × names.
    pub values: Vec<f64>,
    /// Each row's statistic.
    pub predictions: Vec<f64>,
    /// Whether any of those reads a distribution where censored or truncated data say nothing.
    pub is_beyond_horizon: bool,
}

/// Explains each row of `frame`. See [`Explainer::of_own_rows`] for a `background` of `None`.
pub fn explain(
    model: &Model,
    frame: &Frame,
    background: Option<&dyn Source>,
    options: &ExplainOptions,
) -> Result<Explanation> {
    match background {
        Some(background) => Explainer::new(model, background, options),
        None => Explainer::of_own_rows(model, frame, options),
    }?
    .explain(frame)
}

/// A model with its background, for a table that comes in chunks. A row's values don't depend on
/// the rows that are explained with it.
pub struct Explainer<'a> {
    gauge: Gauge<'a>,
    background: Background,
    options: ExplainOptions,
    is_typical: bool,
}

/// The game between one background row and the explained one.
struct Pairing<'a> {
    other: usize,
    /// The columns in which they differ, each with its place among the names.
    players: Vec<(usize, EncodedColumn<'a>)>,
    game: Game,
}

impl<'a> Explainer<'a> {
    /// Compares with the rows of `background`, which needs no targets.
    pub fn new(
        model: &'a Model,
        background: &dyn Source,
        options: &ExplainOptions,
    ) -> Result<Self> {
        Self::among(options.gauge(model)?, &options.candidates(model, background)?, options)
    }

    /// Compares the rows of `table` with each other; but if they are fewer than 20, with one row of
    /// the training medians and commonest levels.
    pub fn of_own_rows(
        model: &'a Model,
        table: &dyn Source,
        options: &ExplainOptions,
    ) -> Result<Self> {
        let (gauge, mut rows) = (options.gauge(model)?, 0);
        table.scan(&mut |frame| {
            rows += frame.rows();
            Ok(())
        })?;
        match rows {
            LEAST_OWN_ROWS.. => Self::new(model, table, options),
            _ => {
                Ok(Self { is_typical: true, ..Self::among(gauge, &typical_row(model)?, options)? })
            }
        }
    }

    fn among(gauge: Gauge<'a>, candidates: &Frame, options: &ExplainOptions) -> Result<Self> {
        let background = Background::pick(&gauge, candidates, options.max_background)?;
        Ok(Self { gauge, background, options: options.clone(), is_typical: false })
    }

    /// Whether the background is that one typical row.
    pub fn is_against_typical_row(&self) -> bool {
        self.is_typical
    }

    /// As in [`Explanation::names`].
    pub fn names(&self) -> Vec<String> {
        self.columns().map(|(name, _)| name.into()).collect()
    }

    /// As in [`Explanation::base`].
    pub fn base(&self) -> f64 {
        self.background.values.iter().sum::<f64>() / self.background.values.len() as f64
    }

    fn columns(&self) -> impl Iterator<Item = (&'a str, EncodedColumn<'a>)> {
        let schema = self.gauge.model.schema();
        let inputs = schema.inputs().iter().map(|it| (&*it.name, EncodedColumn::Input(it.slots())));
        inputs.chain(schema.roles().known().map(|(name, _)| (name, EncodedColumn::Known)))
    }

    /// Explains each row.
    pub fn explain(&self, frame: &Frame) -> Result<Explanation> {
        let (inputs, names) = (self.gauge.model.schema().encode(frame)?, self.names());
        let (predictions, is_beyond_horizon) = self.gauge.read(&inputs)?;
        Memory::query("explain").check::<f64>(inputs.rows * names.len())?;
        let mut values = vec![0.0; inputs.rows * names.len()];
        for (row, values) in values.chunks_mut(names.len().max(1)).enumerate() {
            let (mut pairings, mut coalitions) = (Vec::new(), 0);
            for other in 0..self.background.inputs.rows {
                let pairing = self.pair((&inputs, row), other);
                coalitions += pairing.game.coalitions();
                pairings.push(pairing);
                if coalitions >= BATCH_ROWS || other + 1 == self.background.inputs.rows {
                    self.play(&pairings, (&inputs, row), predictions[row], values)?;
                    (pairings, coalitions) = (Vec::new(), 0);
                }
            }
        }
        Ok(Explanation { names, base: self.base(), values, predictions, is_beyond_horizon })
    }

    fn pair(&self, row: (&Inputs, usize), other: usize) -> Pairing<'a> {
        let (background, options) = (&self.background.inputs, &self.options);
        let mut mixed = background.select(&[other]);
        let columns = self.columns().map(|(_, column)| column).enumerate();
        let players = Vec::from_iter(columns.filter(|(_, it)| it.copy(row, (&mut mixed, 0))));
        let rng = &mut RandomUse::Shuffles.generator(options.random_state, other);
        let game = Game::new(players.len(), options.evaluations / background.rows, rng);
        Pairing { other, players, game }
    }

    /// Adds these games' share to a row's `values`.
    fn play(
        &self,
        pairings: &[Pairing],
        row: (&Inputs, usize),
        prediction: f64,
        values: &mut [f64],
    ) -> Result<()> {
        let coalitions = pairings
            .iter()
            .flat_map(|it| (0..it.game.coalitions()).map(move |number| (it, number)));
        let (background, mut worths, mut first) = (&self.background.inputs, Vec::new(), 0);
        let width = (background.numeric.len() + background.codes.len()) / background.rows;
        for chunk in Vec::from_iter(coalitions).chunks(MIXED_VALUES.div_ceil(width.max(1))) {
            let mut mixed = background.select(&Vec::from_iter(chunk.iter().map(|it| it.0.other)));
            for (at, (Pairing { players, game, .. }, coalition)) in chunk.iter().enumerate() {
                game.members(*coalition, |player| {
                    players[player].1.copy(row, (&mut mixed, at));
                });
            }
            worths.extend(self.gauge.read(&mixed)?.0);
        }
        for Pairing { other, players, game } in pairings {
            let between = &worths[first..][..game.coalitions()];
            let own = game.values(self.background.values[*other], between, prediction);
            for (&(column, _), value) in players.iter().zip(own) {
                values[column] += value / self.background.values.len() as f64;
            }
            first += game.coalitions();
        }
        Ok(())
    }
}
