//! A batch of distributions: building one, and taking it apart.

use std::sync::Arc;

use mixden::dist::{Components, Memory, Scales, Values};
use numpy::{PyArray1, PyReadonlyArray1, PyUntypedArrayMethods};
use pyo3::prelude::*;
use serde_json::json;

use crate::error::Result;
use crate::threads::parallel;

pub type Array<'py> = Bound<'py, PyArray1<f64>>;
pub type Argument<'py> = PyReadonlyArray1<'py, f64>;

/// The locations, scales or degrees of freedom, and whether all rows share them.
type Parameter<T> = (T, bool);
/// Locations; scales; whether those are Cholesky factors; degrees of freedom.
type Shapes<T> = (Parameter<T>, Parameter<T>, bool, Option<Parameter<T>>);

/// A batch of distributions, and the threads that its queries may use.
#[pyclass(frozen, module = "mixden._mixden")]
pub struct Distribution {
    pub batch: mixden::Distribution,
    pub n_jobs: Option<i64>,
}

const PARAMETERS: Memory = Memory::query("copying the parameters");
/// The room that a result takes if it is a number, with its working copies.
pub type Number = [f64; 6];
/// The room that a result takes if it is a short list of Python objects.
pub type Objects = [u8; 1024];

pub fn values(argument: &Argument) -> Result<Vec<f64>> {
    Memory::query("copying an argument").check::<f64>(argument.len())?;
    Ok(argument.as_array().to_vec())
}

fn copied<'py>(py: Python<'py>, values: &[f64]) -> Result<Array<'py>> {
    PARAMETERS.check::<f64>(values.len())?;
    Ok(PyArray1::from_slice(py, values))
}

#[pymethods]
impl Distribution {
    #[new]
    fn new(
        family: &str,
        size: (usize, usize, usize),
        weights: Argument,
        shapes: Shapes<Argument>,
        space: Option<(String, Argument)>,
    ) -> Result<Self> {
        let read = |(array, is_shared): Parameter<Argument>| {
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
            scales: if are_factors { Scales::Cholesky(scales) } else { Scales::Diagonal(scales) },
            dof: dof.map(read).transpose()?,
        };
        let batch = match space {
            Some((space, masses)) => {
                let space = Arc::new(serde_json::from_str(&space)?);
                mixden::Distribution::with_space(components, space, values(&masses)?)?
            }
            None => mixden::Distribution::new(components)?,
        };
        Ok(Self { batch, n_jobs: None })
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

    /// The target space as JSON, and the weights of its point masses.
    fn space<'py>(&self, py: Python<'py>) -> Result<(String, Array<'py>)> {
        Ok((json!(self.batch.space()).to_string(), copied(py, self.batch.mass_weights())?))
    }

    fn weights<'py>(&self, py: Python<'py>) -> Result<Array<'py>> {
        copied(py, &self.batch.components().weights)
    }

    /// In the latent space, or else in the targets' units, where bounds leave none.
    fn shapes<'py>(&self, py: Python<'py>, latent: bool) -> Result<Option<Shapes<Array<'py>>>> {
        PARAMETERS.check::<[f64; 2]>(self.batch.len() * self.batch.row_size())?;
        let write = |values: &Values| {
            (PyArray1::from_slice(py, values.as_slice()), matches!(values, Values::Shared(_)))
        };
        let shapes = |Components { locs, scales, dof, .. }: &Components| {
            let (Scales::Diagonal(values) | Scales::Cholesky(values)) = scales;
            let are_factors = matches!(scales, Scales::Cholesky(_));
            (write(locs), write(values), are_factors, dof.as_ref().map(write))
        };
        Ok(if latent {
            Some(shapes(self.batch.components()))
        } else {
            self.batch.target_components().as_ref().map(shapes)
        })
    }

    fn select(&self, rows: PyReadonlyArray1<usize>) -> Result<Self> {
        Memory::query("selecting rows").check::<usize>(rows.len())?;
        Ok(self.with(self.batch.select(&rows.as_array().to_vec())?))
    }

    fn marginal(&self, target: usize) -> Result<Self> {
        Ok(self.with(self.batch.marginal(target)?))
    }

    fn conditional(&self, py: Python, targets: Vec<usize>, given: Argument) -> Result<Self> {
        let given = values(&given)?;
        self.run(py, given.len(), |batch| Ok(self.with(batch.conditional(&targets, &given)?)))
    }
}

impl Distribution {
    pub fn with(&self, batch: mixden::Distribution) -> Self {
        Self { batch, n_jobs: self.n_jobs }
    }

    /// Runs a query that has this many `arguments` or draws, without the GIL.
    pub fn run<T: Send>(
        &self,
        py: Python,
        arguments: usize,
        query: impl FnOnce(&mixden::Distribution) -> Result<T> + Send,
    ) -> Result<T> {
        parallel(py, (self.n_jobs, arguments.max(self.batch.len())), || query(&self.batch))
    }

    /// Fails unless there is room for a `T` for each row, or for each of these `arguments`.
    pub fn check_memory<T>(&self, arguments: usize) -> Result<()> {
        let results = arguments.max(self.batch.len() * self.batch.dims());
        Ok(Memory::query("the query").check::<T>(results)?)
    }
}
