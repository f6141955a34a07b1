//! The reasons for leaving a column out, as a summary gives them.

use std::borrow::Cow;

use crate::cells::evidence::Evidence;
use crate::cells::kind::parse_amount;
use crate::cells::number::MARKS;
use crate::text::quoted_level;

pub(super) type LeftOut = Cow<'static, str>;

pub(super) const EMPTY: LeftOut = Cow::Borrowed("it is empty");
pub(super) const CONSTANT: LeftOut = Cow::Borrowed("it is constant");
pub(super) const ROUNDED: LeftOut = Cow::Borrowed(
    "its numbers agree in the 15 or so digits that a float holds; if they differ further on, \
     subtract the least, or name the column as `categorical`",
);
pub(super) const INFINITE: LeftOut = Cow::Borrowed("it has no finite values");
pub(super) const INDEX: LeftOut = Cow::Borrowed("it is an index, which only identifies rows");
pub(super) const UNIQUE: LeftOut = Cow::Borrowed("no value repeats, so it only identifies rows");
pub(super) const TOO_MANY: LeftOut =
    Cow::Borrowed("it has so many values that it only identifies rows");
pub(super) const TOO_RARE: LeftOut = Cow::Borrowed("every value is too rare to learn from");

/// Whether a column that was left out for this reason may have said something of the target.
pub fn may_be_informative(reason: &str) -> bool {
    ![EMPTY, CONSTANT, INDEX, UNIQUE, TOO_MANY].contains(&reason.into())
}

pub(super) fn is_for_sameness(reason: &LeftOut) -> bool {
    [EMPTY, CONSTANT, ROUNDED].contains(reason)
}

pub(super) fn is_for_rarity(reason: &LeftOut) -> bool {
    [UNIQUE, TOO_MANY, TOO_RARE].contains(reason)
}

/// What stands beside the number in a column's first word, as `kg` does in `4.8 kg`.
pub(super) fn unit(evidence: &Evidence) -> Option<&str> {
    let word = evidence.first_word.as_deref()?;
    let is_number = |text: &str| MARKS.iter().any(|&it| parse_amount(text.trim(), it).is_some());
    let (before, after) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    let unit = &word[before.trim_end_matches(|c: char| !c.is_ascii_digit()).len()..];
    let is_unit = after.chars().filter(char::is_ascii_digit).count() <= 1 && after.len() <= 12;
    (is_unit && !unit.is_empty() && is_number(&word[..word.len() - unit.len()]))
        .then(|| unit.trim())
}

/// Why text whose values seldom repeat wasn't read as numbers or dates, unless it looks like names
/// for the rows.
pub(super) fn unread(evidence: &Evidence) -> Option<LeftOut> {
    let Some(word) = &evidence.first_word else {
        let reason = "it holds digits as text, which were taken for codes and seldom repeat; \
                      convert it to numbers if they are amounts";
        return (evidence.numbers.cells > 0).then_some(reason.into());
    };
    let (example, values) = (quoted_level(word), evidence.numbers.cells + evidence.dates.cells);
    let is_name = word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        && word.contains(char::is_alphabetic)
        && (word.starts_with(char::is_alphabetic) || word.len() >= 16);
    Some(Cow::Owned(match unit(evidence) {
        Some(unit) => {
            let unit = quoted_level(unit);
            format!("its numbers carry a unit, {unit} in {example}; remove that to have them read")
        }
        None if 10 * values > evidence.words.cells && !is_name || values > evidence.words.cells => {
            format!("it mixes numbers or dates with text such as {example}, and seldom repeats")
        }
        None if is_name => return None,
        None => {
            format!("its text, such as {example}, is not a number or a date, and seldom repeats")
        }
    }))
}
