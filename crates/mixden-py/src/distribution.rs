//! A batch of distributions: building one, and taking it apart.

use std::sync::Arc;

use mixden::dist::{Components, Memory, Scales, SharedFactors, TailLaw, Values};
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use serde_json::json;

use crate::error::OrRaised;
use crate::threads::Running;

pub type NumpyOut<'py> = Bound<'py, PyArray1<f64>>;
pub type NumpyIn<'py> = PyReadonlyArray1<'py, f64>;

/// The locations, scales or degrees of freedom, and whether all rows share them.
type ParameterTuple<T> = (T, bool);
/// Locations; scales; whether those are Cholesky factors; degrees of freedom.
type ShapesTuple<T> = (ParameterTuple<T>, ParameterTuple<T>, bool, Option<ParameterTuple<T>>);
/// The factors that rows share, and each component's.
type FactorsTuple = (Vec<Vec<f64>>, Vec<usize>);
type LawTuple = (f64, f64, f64);

/// A batch of distributions, and how its queries are run.
#[pyclass(frozen, name = "Batch", module = "mixden._mixden")]
pub struct PyDistribution {
    pub batch: mixden::Distribution,
    pub running: Running,
}

const PARAMETERS: Memory = Memory::query("copying the parameters");
/// The room that a result takes if it is a number, with its working copies.
pub type NumberRoom = [f64; 6];
/// The room that a result takes if it is a short list of Python objects.
pub type ObjectsRoom = [u8; 1024];

pub fn values(argument: &NumpyIn) -> OrRaised<Vec<f64>> {
    Memory::query("copying an argument").check::<f64>(argument.len())?;
    Ok(argument.as_array().to_vec())
}

fn copied<'py>(py: Python<'py>, values: &[f64]) -> OrRaised<NumpyOut<'py>> {
    PARAMETERS.check::<f64>(values.len())?;
    Ok(PyArray1::from_slice(py, values))
}

#[pymethods]
impl PyDistribution {
    #[new]
    #[pyo3(signature = (family, size, weights, shapes, space, factors=None))]
    fn new(
        family: &str,
        size: (usize, usize, usize),
        weights: NumpyIn,
        shapes: ShapesTuple<NumpyIn>,
        space: Option<(String, NumpyIn)>,
        factors: Option<FactorsTuple>,
    ) -> OrRaised<Self> {
        let read = |(array, is_shared): ParameterTuple<NumpyIn>| {
            values(&array).map(if is_shared { Values::Shared } else { Values::PerRow })
        };
        let ((rows, count, dims), (locs, scales, are_factors, dof)) = (size, shapes);
        let scales = read(scales)?;
        let components = Components {
            family: serde_json::from_value(json!(family))?,
            rows,
            count,
            dims,
            weights: values(&weights)?,
            locs: read(locs)?,
            scales: match factors {
                Some((factors, chosen)) => {
                    Scales::Correlated(scales, Arc::new(SharedFactors { factors, chosen }))
                }
                None if are_factors => Scales::Cholesky(scales),
                None => Scales::Diagonal(scales),
            },
            dof: dof.map(read).transpose()?,
        };
        let batch = match space {
            Some((space, masses)) => {
                let space = Arc::new(serde_json::from_str(&space)?);
                mixden::Distribution::with_space(components, space, values(&masses)?)?
            }
            None => mixden::Distribution::new(components)?,
        };
        Ok(Self { batch, running: Running::default() })
    }

    /// Rows, components and targets.
    #[getter]
    fn size(&self) -> (usize, usize, usize) {
        (self.batch.len(), self.batch.components().count, self.batch.dims())
    }

    #[getter]
    fn family(&self) -> String {
        json!(self.batch.components().family).as_str().unwrap_or_default().into()
    }

    #[getter]
    fn horizon(&self) -> Option<f64> {
        self.batch.space().horizon
    }

    #[getter]
    fn known_range(&self) -> (f64, f64) {
        self.batch.space().known_range().unwrap_or([f64::NEG_INFINITY, f64::INFINITY]).into()
    }

    /// The target space as JSON, and the weights of its point masses.
    fn space<'py>(&self, py: Python<'py>) -> OrRaised<(String, NumpyOut<'py>)> {
        Ok((json!(self.batch.space()).to_string(), copied(py, self.batch.mass_weights())?))
    }

    /// The laws of the lower and upper tails: the probability, scale and shape of each.
    #[getter]
    fn tails(&self) -> [Option<LawTuple>; 2] {
        self.batch.tails().map(|law| law.map(|law| (law.probability, law.scale, law.shape)))
    }

    fn with_tails(&self, py: Python, laws: [Option<LawTuple>; 2]) -> OrRaised<Self> {
        PARAMETERS.check::<f64>(self.batch.len() * self.batch.row_size())?;
        let read = |(probability, scale, shape)| TailLaw { probability, scale, shape };
        let laws = laws.map(|law| law.map(read));
        self.run(py, 0, |batch| Ok(self.with(batch.clone().with_tails(laws)?)))
    }

    fn weights<'py>(&self, py: Python<'py>) -> OrRaised<NumpyOut<'py>> {
        copied(py, &self.batch.components().weights)
    }

    fn factors(&self) -> Option<FactorsTuple> {
        let Scales::Correlated(_, shared) = &self.batch.components().scales else { return None };
        Some((shared.factors.clone(), shared.chosen.clone()))
    }

    /// As they are stored, which leaves out any `factors`; or else in the targets' units, where
    /// bounds leave none.
    fn shapes<'py>(
        &self,
        py: Python<'py>,
        latent: bool,
    ) -> OrRaised<Option<ShapesTuple<NumpyOut<'py>>>> {
        PARAMETERS.check::<[f64; 2]>(self.batch.len() * self.batch.row_size())?;
        let write = |values: &Values| {
            (PyArray1::from_slice(py, values.as_slice()), matches!(values, Values::Shared(_)))
        };
        let shapes = |components: &Components| {
            let scales = match &components.scales {
                Scales::Diagonal(values) | Scales::Cholesky(values) => write(values),
                Scales::Correlated(values, _) if latent => write(values),
                Scales::Correlated(..) => write(&components.cholesky_factors()?),
            };
            let are_factors = !matches!(components.scales, Scales::Diagonal(_));
            Ok((write(&components.locs), scales, are_factors, components.dof.as_ref().map(write)))
        };
        if latent {
            shapes(self.batch.components()).map(Some)
        } else {
            self.batch.target_components().as_ref().map(shapes).transpose()
        }
    }

    fn latent(&self) -> OrRaised<Self> {
        PARAMETERS.check::<[f64; 2]>(self.batch.len() * self.batch.row_size())?;
        Ok(self.with(mixden::Distribution::new(self.batch.components().clone())?))
    }

    fn select(&self, rows: PyReadonlyArray1<usize>) -> OrRaised<Self> {
        Memory::query("selecting rows").check::<usize>(rows.len())?;
        Ok(self.with(self.batch.select(&rows.as_array().to_vec())?))
    }

    fn marginal(&self, target: usize) -> OrRaised<Self> {
        Ok(self.with(self.batch.marginal(target)?))
    }

    fn linear(&self, py: Python, weights: NumpyIn) -> OrRaised<Self> {
        let weights = values(&weights)?;
        self.run(py, weights.len(), |batch| Ok(self.with(batch.linear(&weights)?)))
    }

    fn conditional(&self, py: Python, targets: Vec<usize>, given: NumpyIn) -> OrRaised<Self> {
        let given = values(&given)?;
        self.run(py, given.len(), |batch| Ok(self.with(batch.conditional(&targets, &given)?)))
    }
}

impl PyDistribution {
    pub fn with(&self, batch: mixden::Distribution) -> Self {
        Self { batch, running: self.running.clone() }
    }

    /// Runs a query that has this many `arguments` or draws, without the GIL.
    pub fn run<T: Send>(
        &self,
        py: Python,
        arguments: usize,
        query: impl FnOnce(&mixden::Distribution) -> OrRaised<T> + Send,
    ) -> OrRaised<T> {
        self.running.run(py, arguments.max(self.batch.len()), || query(&self.batch))
    }

    /// Fails unless there is room for a `T` for each row, or for each of these `arguments`.
    pub fn check_memory<T>(&self, arguments: usize) -> OrRaised<()> {
        let results = arguments.max(self.batch.len() * self.batch.dims());
        Ok(Memory::query("the query").check::<T>(results)?)
    }
}
