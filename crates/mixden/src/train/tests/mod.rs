//! Small untrained networks of every kind, for the checks of the loss and its gradient.

mod gradients;
mod losses;

use mixden_kernel::{Buffer, Isa};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

use super::added::{Added, Ramps};
use super::job::TrainingJob;
use super::objective::Objective;
use crate::fit::problem::Problem;
use crate::likelihood::head::{Head, ScaleRange};
use crate::network::architecture::Architecture;
use crate::network::parameters::Network;
use crate::options::config::Settings;
use crate::progress::Monitor;
use crate::seed::{Seed, Stream};
use crate::{Column, Config, Data, Frame, Silent, Split};

/// No multiple of any vector's length.
const ROWS: usize = 37;

/// The kind of table.
#[derive(Clone, Copy, Debug, PartialEq)]
enum TableKind {
    Plain,
    /// Adds two categorical inputs.
    Levels,
    ThreeTargets,
    /// Claims, a plain target, and one with a mass at 0.
    ThreeWithMasses,
    /// Those, but the middle one is a count with a mass, and then one on a fine grid.
    FourKinds,
    /// Three on grids, whose cells are correlated.
    ThreeRounded,
    /// Cells about as wide as the components.
    Counts,
    /// Cells far narrower than the components.
    FineGrid,
    /// A positive target with point masses at 0 and 3.
    Claims,
    /// Claims, of which some are censored on either side.
    Censored,
    /// Counts from 0 to hundreds with an exposure, of which some are censored on either side.
    Exposed,
    /// Plain, with an offset.
    Offset,
}

impl TableKind {
    const OF_ONE_TARGET: [Self; 5] =
        [Self::Plain, Self::Counts, Self::FineGrid, Self::Claims, Self::Censored];

    fn options(self) -> Value {
        match self {
            Self::Counts => json!({"support": "positive", "resolution": 1}),
            Self::FineGrid => json!({"resolution": 0.001}),
            Self::Claims | Self::Censored => json!({"support": "positive", "point_masses": [0, 3]}),
            Self::ThreeWithMasses => {
                json!({"support": ["positive", "real", "real"], "point_masses": [[0, 3], [], [0]]})
            }
            Self::FourKinds => json!({
                "support": ["positive", "positive", "real", "real"],
                "point_masses": [[0, 3], [0], [0], []],
                "resolution": [0, 1, 0, 0.25],
            }),
            Self::ThreeRounded => json!({"resolution": [0.25, 0.125, 0.125]}),
            _ => json!({}),
        }
    }

    fn read(self, config: &Config, rows: usize, is_truncated: bool) -> Problem {
        let mut rng = Seed(1).stream(Stream::Noise);
        let mut normal = || Vec::from_iter((0..rows).map(|_| rng.sample::<f64, _>(StandardNormal)));
        let by_row = |value: &dyn Fn(usize) -> f64| Vec::from_iter((0..rows).map(value));
        let y = Vec::from_iter(normal().into_iter().map(|z| match self {
            Self::Counts => (2.0 * z).abs().floor(),
            Self::Exposed => (2.0 * z).exp().floor(),
            Self::FineGrid => (1e3 * z).round() / 1e3,
            Self::ThreeRounded => (12.0 * z).round() / 4.0,
            Self::Claims | Self::Censored | Self::ThreeWithMasses | Self::FourKinds => {
                (1.5 + 1.5 * z).clamp(0.0, 3.0)
            }
            _ => 10.0 + 3.0 * z,
        }));
        let flag = |side| by_row(&|row| f64::from(row % 3 == side && 0.0 < y[row] && y[row] < 3.0));
        let levels = |count: u32| Column::Categorical {
            levels: (0..count).map(|level| format!("k{level}")).collect(),
            codes: (0..rows as u32).map(|row| row % count).collect(),
        };
        let mut columns: Vec<(&str, Column)> = vec![
            ("a", normal().into()),
            ("b", normal().into()),
            ("w", by_row(&|row| 1.0 + (row % 4) as f64).into()),
            ("y", y.clone().into()),
        ];
        let mut changed = |name, change: fn(f64) -> f64| {
            (name, Column::from(Vec::from_iter(normal().into_iter().map(change))))
        };
        let zeroed = |z: f64| if z.abs() < 0.4 { 0.0 } else { z };
        columns.extend(match self {
            Self::Levels => vec![("g", levels(3)), ("h", levels(4))],
            Self::ThreeTargets => vec![changed("u", |z| z), changed("v", |z| z)],
            Self::ThreeWithMasses => vec![changed("u", |z| z), changed("v", zeroed)],
            Self::FourKinds => vec![
                changed("u", |z| (2.0 * z).abs().floor()),
                changed("v", zeroed),
                changed("t", |z| (4.0 * z).round() / 4.0),
            ],
            Self::ThreeRounded => {
                ["u", "v"].map(|name| changed(name, |z| (8.0 * z).round() / 8.0)).into()
            }
            Self::Censored => vec![("left", flag(0).into()), ("right", flag(1).into())],
            Self::Exposed | Self::Offset => vec![
                ("known", by_row(&|row| (0.5 + y[row]) * [0.4, 1.0, 1.9][row % 3]).into()),
                ("left", by_row(&|row| f64::from(row % 7 == 0)).into()),
                ("right", by_row(&|row| f64::from(row % 7 == 1)).into()),
            ],
            _ => Vec::new(),
        });
        if is_truncated {
            // Every kind of row meets every pair of limits, and no flagged row is an interval.
            let is_interval = |row: usize| row % 3 == 2 && row % 7 > 1 && row.is_multiple_of(2);
            columns.extend([
                ("end", by_row(&|row| y[row] + 2.0 * f64::from(is_interval(row))).into()),
                ("below", by_row(&|row| y[row] - [0.5, 1.0, 2.5, f64::INFINITY][row % 4]).into()),
                (
                    "above",
                    by_row(&|row| y[row] + [1.0, f64::NAN, 3.0, 1.5, f64::NAN][row % 5]).into(),
                ),
            ]);
        }
        let targets = &Vec::from_iter(
            columns.iter().map(|it| it.0).filter(|name| ["y", "u", "v", "t"].contains(name)),
        );
        let frame = Frame::new(columns).unwrap();
        let mut data = Data::new(&frame, targets);
        data.roles.weight = Some("w".into());
        data.roles.exposure = (self == Self::Exposed).then(|| "known".into());
        data.roles.offset = (self == Self::Offset).then(|| "known".into());
        if matches!(self, Self::Censored | Self::Exposed | Self::Offset) {
            data.roles.left_censored = Some("left".into());
            data.roles.right_censored = Some("right".into());
        }
        if is_truncated {
            data.roles.interval_end = Some("end".into());
            data.roles.truncated_below = Some("below".into());
            data.roles.truncated_above = Some("above".into());
        }
        Problem::read(config, &data, None, &mut Silent).unwrap()
    }
}

fn random_parameters(network: &Network) -> Buffer {
    let (mut parameters, mut rng) = (network.zeros(), Seed(2).stream(Stream::Initialisation));
    for (_, block) in network.blocks() {
        let size = 0.7 / (block.shape.rows.max(2) as f32).sqrt();
        block.places().for_each(|place| parameters[place] = rng.random_range(-size..size) * 1.5);
    }
    parameters
}

/// A network with random parameters, and its rows.
struct Case {
    name: String,
    problem: Problem,
    settings: Settings,
    network: Network,
    split: Split,
    parameters: Buffer,
    ramps: Option<Ramps>,
}

impl Case {
    fn new(table: TableKind, options: Value) -> Self {
        Self::with_rows(table, options, ROWS)
    }

    /// Options left unset are those of the classic recipe, which has no regulariser.
    fn with_rows(table: TableKind, options: Value, rows: usize) -> Self {
        Self::of(table, options, rows, false)
    }

    /// With limits on either side, and some rows that are intervals.
    fn truncated(table: TableKind, options: Value) -> Self {
        Self::of(table, options, ROWS, true)
    }

    fn of(table: TableKind, options: Value, rows: usize, is_truncated: bool) -> Self {
        let name = format!("{table:?} {options}, truncated: {is_truncated}");
        let small = json!({"recipe": "classic", "n_centers": 3, "hidden_sizes": [5, 7]});
        let [options, target, small] = [options, table.options(), small]
            .map(|options| serde_json::from_value::<Config>(options).unwrap());
        let config = options.or(&target).or(&small);
        let problem = table.read(&config, rows, is_truncated);
        let classic = Config { model: config.model, ..small };
        let mut settings = Settings::new(&classic, &problem.facts(rows)).with(&config);
        settings.tactics = Settings::new(&config, &problem.facts(rows)).tactics;
        let split = Split { train: problem.all_training_rows(), test: Vec::new() };

        let mut head =
            Head::new(&settings, &problem.targets, problem.space.masses(), &split.train, Seed(0))
                .unwrap();
        // At the ends of this range the gradient leads inward, and isn't the loss's own.
        head.scales = ScaleRange { ln_min: -20.0, ln_max: 20.0 };
        let Settings { n_frequencies, hidden_sizes, hidden_nonlinearity, .. } = &settings;
        let layout = problem.schema.layout();
        let shape = Architecture::new(&layout, *n_frequencies, hidden_sizes, *hidden_nonlinearity);
        let network = Network::new(shape, head).unwrap();

        let parameters = random_parameters(&network);
        Self { name, problem, settings, network, split, parameters, ramps: None }
    }

    /// Every head, on every kind of target that it takes.
    fn of_every_head() -> Vec<Self> {
        let mut cases = Vec::new();
        for family in ["normal", "student_t", "laplace"] {
            // The auto recipe's head has the shared shift.
            for (index, table) in TableKind::OF_ONE_TARGET.into_iter().enumerate() {
                let recipe = ["auto", "classic"][index % 2];
                cases.push(Self::new(table, json!({"family": family, "recipe": recipe})));
            }
            let shapes = [
                ("isotropic", "auto"),
                ("diagonal", "classic"),
                ("full", "auto"),
                ("full", "classic"),
                ("shared", "auto"),
            ];
            for (shape, recipe) in &shapes[..if family == "laplace" { 2 } else { 5 }] {
                let options = json!({"family": family, "covariance_type": shape, "recipe": recipe});
                cases.push(Self::new(TableKind::ThreeTargets, options));
            }
        }
        for (family, recipe) in [("poisson", "classic"), ("negative_binomial", "auto")] {
            let options = json!({"family": family, "recipe": recipe});
            cases.extend(
                [TableKind::Counts, TableKind::Exposed].map(|it| Self::new(it, options.clone())),
            );
        }
        cases.push(Self::new(TableKind::Offset, json!({})));
        cases.extend([
            Self::truncated(TableKind::Censored, json!({"recipe": "auto"})),
            Self::truncated(TableKind::Censored, json!({"model": "kmn"})),
            Self::truncated(TableKind::Counts, json!({"family": "laplace"})),
            Self::truncated(TableKind::Offset, json!({"family": "student_t"})),
            Self::truncated(TableKind::Exposed, json!({"family": "negative_binomial"})),
        ]);
        let tables = TableKind::OF_ONE_TARGET.into_iter().chain([TableKind::ThreeTargets]);
        cases.extend(tables.map(|table| Self::new(table, json!({"model": "kmn"}))));
        cases.push(Self::new(TableKind::ThreeTargets, json!({"model": "kmn", "recipe": "auto"})));
        for (table, family, shape, recipe) in [
            (TableKind::FourKinds, "normal", "full", "auto"),
            (TableKind::FourKinds, "normal", "full", "classic"),
            (TableKind::FourKinds, "normal", "shared", "auto"),
            (TableKind::FourKinds, "laplace", "diagonal", "auto"),
            (TableKind::ThreeWithMasses, "student_t", "isotropic", "classic"),
            (TableKind::ThreeWithMasses, "student_t", "shared", "auto"),
        ] {
            cases.push(Self::new(
                table,
                json!({"family": family, "covariance_type": shape, "recipe": recipe}),
            ));
        }
        cases.push(Self::new(TableKind::FourKinds, json!({"model": "kmn", "recipe": "auto"})));
        cases
    }

    fn job(&self, isa: Isa) -> TrainingJob<'_> {
        let Self { problem: Problem { data, targets, .. }, settings, network, split, .. } = self;
        TrainingJob {
            remote: None,
            leading: &[],
            clusters: None,
            added: self.ramps.as_ref().map_or(Added::Nothing, Added::Ramps),
            isa,
            network,
            inputs: &data.inputs,
            targets,
            settings,
            split,
            seed: Seed(3),
        }
    }

    /// The loss of all the rows, and its gradient. Every call draws the same noise.
    fn evaluate(&self, isa: Isa, parameters: &[f32]) -> (f64, Vec<f32>) {
        let rows = &self.split.train;
        let mut objective = Objective::new(self.job(isa), rows.len());
        let loss = objective.evaluate(parameters, rows, Monitor::default().task()).unwrap();
        (loss.into(), objective.gradient().to_vec())
    }
}
