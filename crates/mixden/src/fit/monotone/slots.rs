//! From the names that the option `monotone` gives to the inputs' slots.

use mixden_data::{ColumnKind, Error, Result, Schema, find_name};

use crate::guide::columns::squashed_slots;
use crate::options::choices::Directions;
use crate::stack::monotone::MonotoneSlot;

/// Refuses a column whose order can't be kept. One that never varies needs no slot.
pub(crate) fn slots(directions: &Directions, schema: &Schema) -> Result<Vec<MonotoneSlot>> {
    let refusal = |problem: String| Err(Error::option("monotone", problem));
    let (inputs, mut slots, mut seen) = (schema.inputs(), Vec::new(), Vec::new());
    for (name, &direction) in directions.iter().filter(|(_, direction)| **direction != 0) {
        if schema.roles().targets.len() > 1 {
            return refusal("needs one target; fit a model for each".into());
        }
        if let Some((_, role)) = schema.roles().reserved().find(|(other, _)| other == name) {
            return refusal(format!("names `{name}`, which is {role} and so no input"));
        }
        let names =
            inputs.iter().map(|it| &it.name).chain(schema.left_out().iter().map(|it| &it.0));
        let position = match find_name(&Vec::from_iter(names.cloned()), name) {
            Err(error) => return refusal(error.to_string()),
            Ok(position) if seen.contains(&position) => {
                return refusal(format!("names `{name}` twice"));
            }
            Ok(position) => position,
        };
        seen.push(position);
        let Some(input) = inputs.get(position) else { continue };
        match input.kind() {
            ColumnKind::Numeric => {}
            ColumnKind::Categorical => {
                return refusal(format!(
                    "names `{name}`, whose values are categories and have no order; give it as numbers"
                ));
            }
            ColumnKind::Date => {
                return refusal(format!(
                    "names `{name}`, a date, whose cycles rise and fall; give it as a number of days"
                ));
            }
        }
        slots.extend(input.slots().continuous.map(|index| MonotoneSlot {
            index,
            is_squashed: squashed_slots(schema)[index],
            is_falling: direction < 0,
        }));
    }
    slots.sort_by_key(|slot| slot.index);
    Ok(slots)
}
