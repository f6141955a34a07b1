//! Finds columns by name, forgiving letter case and padding.

use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};

/// A name without its padding, its letter case, its kind of spaces, its way of encoding accents, or
/// the `#` that makes a comment of a header.
pub fn fold_name(name: &str) -> String {
    let bare = name.trim().trim_start_matches("# ").to_lowercase();
    bare.nfc().map(|c| if c.is_whitespace() { ' ' } else { c }).collect()
}

/// The position of `name`. An exact match wins; failing that, letter case and padding are ignored.
pub fn find_name(names: &[String], name: &str) -> Result<usize> {
    if let Some(position) = names.iter().position(|other| other == name) {
        return Ok(position);
    }
    let folds: [fn(&str) -> String; 2] = [|name| name.trim().into(), fold_name];
    for fold in folds {
        let wanted = fold(name);
        let mut matches = (0..names.len()).filter(|&position| fold(&names[position]) == wanted);
        match (matches.next(), matches.next()) {
            (Some(position), None) => return Ok(position),
            (Some(first), Some(second)) => {
                let (first, second) = (&names[first], &names[second]);
                let problem = format!("could be `{first}` or `{second}`; spell it exactly");
                return Err(Error::column(name, problem));
            }
            _ => {}
        }
    }
    Err(Error::missing_column(names, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_match_wins_and_a_tie_is_refused() {
        let names = ["r", "R", " Price ", "ab", "AB"].map(String::from);
        let found = ["r", "R", "price", "R "].map(|name| find_name(&names, name).unwrap());
        assert_eq!(found, [0, 1, 2, 1]);
        assert_eq!(find_name(&["x".into(), "a\u{f1}o".into()], "an\u{303}o").unwrap(), 1);
        let message = |name| find_name(&names, name).unwrap_err().to_string();
        assert!(message("Ab").contains("`ab` or `AB`"));
        assert!(message("cost").starts_with("no column named `cost`; the columns are `r`, `R`"));
    }
}
