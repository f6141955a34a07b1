//! Settles how to read each column of a file.
//!
//! A survey reads only as far as it must. A cell further on that doesn't fit what was settled is
//! an error when it is read, so stopping early never changes a value.

use rayon::prelude::*;

use super::arrow::refuse_periods;
use super::cells::Cells;
use super::convert::{Conversion, stated_kind};
use super::options::ReadOptions;
use super::read::content::Content;
use crate::cells::evidence::{ENOUGH_CELLS, Evidence, Want};
use crate::cells::kind::{Kind, Spelling};
use crate::error::Result;
use crate::frame::Declared;
use crate::names::fold_name;

const BATCH_CELLS: usize = 1 << 17;

/// The ways of reading that were given, or on which all the columns with any evidence agree.
fn shared_spelling(given: Spelling, tallies: &[Evidence]) -> Spelling {
    fn agreed<T: PartialEq + Copy>(mut ways: impl Iterator<Item = T>) -> Option<T> {
        ways.next().filter(|&first| ways.all(|way| way == first))
    }
    let of = |kind| tallies.iter().filter(move |it| it.kind() == kind).map(Evidence::spelling);
    Spelling {
        mark: given.mark.or_else(|| agreed(of(Want::Number).filter_map(|it| it.mark))),
        order: given.order.or_else(|| agreed(of(Want::Date).filter_map(|it| it.order))),
        first_year: None,
    }
}

/// The kind that a column's type settles, if it does.
fn stated(table: &Content, position: usize, want: Want) -> Result<Option<Kind>> {
    let Content::Typed(file) = table else { return Ok(None) };
    if want != Want::Number {
        refuse_periods(&file.names[position], &file.fields[position])?;
    }
    let is_levels = want == Want::Any && table.declared(position) == Some(Declared::Categories);
    Ok(match (file.empty(position)?, want) {
        (Cells::Text(_), Want::Number | Want::Date) => None,
        (cells, _) => Some(stated_kind(&cells, if is_levels { Want::Text } else { want })),
    })
}

/// How to read each of the given columns.
pub(crate) fn survey(
    table: &Content,
    options: &ReadOptions,
    columns: &[(usize, Want)],
) -> Result<Vec<Conversion>> {
    table.check_unique(&Vec::from_iter(columns.iter().map(|(position, _)| *position)))?;
    let kinds = columns.iter().map(|&(position, want)| stated(table, position, want));
    let kinds = kinds.collect::<Result<Vec<_>>>()?;
    let open = columns.iter().zip(&kinds).filter(|(_, kind)| kind.is_none());
    let (positions, mut tallies): (Vec<_>, Vec<_>) =
        open.map(|(&(position, want), _)| (position, Evidence::wanting(want))).unzip();
    let given = Spelling { mark: options.decimal, order: options.date_order, first_year: None };
    let (mut batches, mut first_row) = (table.batches(&positions, false)?, 0);
    let file = loop {
        let file = shared_spelling(given, &tallies);
        if tallies.iter().all(|tally| tally.is_settled(file)) {
            break file;
        }
        let batch = batches.read((BATCH_CELLS / positions.len()).clamp(1, ENOUGH_CELLS))?;
        tallies.par_iter_mut().zip(&batch.columns).for_each(|(tally, cells)| {
            if let (Cells::Text(texts), false) = (cells, tally.is_settled(file)) {
                let filled =
                    (first_row..).zip(texts.iter()).filter_map(|(row, it)| Some((row, it?)));
                filled
                    .for_each(|(row, cell)| tally.add(cell, row, 1, table.implies_decimal_point()));
            }
        });
        first_row += batch.rows;
        if batch.rows == 0 {
            break file;
        }
    };
    let trained = options.trained.iter().map(|(name, spelling)| (fold_name(name), *spelling));
    let trained = std::collections::HashMap::<_, _>::from_iter(trained);
    let mut tallies = tallies.iter();
    let conversion = |(&(position, want), kind): (&(usize, Want), Option<Kind>)| {
        let name = table.names()[position].clone();
        let trained = trained.get(&fold_name(&name)).copied().unwrap_or_default();
        let usual = Spelling {
            mark: file.mark.or(trained.mark),
            order: file.order.or(trained.order),
            ..trained
        };
        let kind = match kind {
            Some(kind) => kind,
            None => {
                let tally = tallies.next().expect("one a column");
                match tally.verdict(&name, given, usual, true)? {
                    // The schema sees all the rows, and judges these as it does text from any front.
                    Kind::Number(mark) if want == Want::Any && tally.looks.may_be_codes(mark) => {
                        Kind::Text
                    }
                    kind => kind,
                }
            }
        };
        let (is_typed, declared) = (table.is_typed(), table.declared(position));
        Ok(Conversion { name, kind, is_inferred: want == Want::Any, is_typed, declared })
    };
    columns.iter().zip(kinds).map(conversion).collect()
}
