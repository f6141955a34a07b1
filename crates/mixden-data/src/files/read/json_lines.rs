//! Records from a file with a JSON object on each line.

use std::io::BufReader;
use std::sync::Arc;

use csv::StringRecord;
use indexmap::{IndexMap, IndexSet};
use serde::de::IgnoredAny;
use serde_json::de::IoRead;
use serde_json::{Deserializer, StreamDeserializer, Value};

use super::delimited::{ByteStream, TextFile};
use super::records::{Pass, Records};
use super::signature::not_read;
use crate::error::{Error, Result};
use crate::limits;

const NESTED: &str = "holds lists or structures; flatten it, or leave it out with `--ignore`";

type Objects<T> = StreamDeserializer<'static, IoRead<BufReader<ByteStream>>, IndexMap<String, T>>;

fn objects<T: serde::de::DeserializeOwned>(file: &TextFile) -> Result<Objects<T>> {
    Ok(Deserializer::from_reader(BufReader::new(file.text()?)).into_iter())
}

fn problem(error: serde_json::Error) -> String {
    format!("is not a JSON object, at line {}, character {}", error.line(), error.column())
}

/// Every key of the file, in the order of first use, and its rows.
pub(super) fn open(file: TextFile) -> Result<(Vec<String>, Pass)> {
    let (mut names, mut rows) = (IndexSet::new(), 0);
    for object in objects::<IgnoredAny>(&file)? {
        rows += 1;
        let refuse = |error| Error::BadTable(format!("row {rows}: {}", problem(error)));
        names.extend(object.map_err(refuse)?.into_keys());
        limits::COLUMNS.check(names.len())?;
    }
    let is_nested = |value: &Value| value.is_array() || value.is_object();
    let first = objects::<Value>(&file)?.next().and_then(Result::ok).unwrap_or_default();
    if rows == 1 && first.values().all(is_nested) {
        return Err(not_read("JSON document"));
    }
    let (listed, names) = (names.iter().cloned().collect(), Arc::new(names));
    let pass = move || {
        let (objects, names, file) = (objects(&file)?, names.clone(), file.clone());
        Ok(Box::new(JsonRecords { objects, names, file, flaws: Vec::new() }) as _)
    };
    Ok((listed, Box::new(pass)))
}

struct JsonRecords {
    objects: Objects<Value>,
    names: Arc<IndexSet<String>>,
    file: TextFile,
    flaws: Vec<(usize, &'static str)>,
}

impl Records for JsonRecords {
    fn read(&mut self, record: &mut StringRecord) -> Result<bool, String> {
        let Some(object) = self.objects.next().transpose().map_err(problem)? else {
            return Ok(false);
        };
        record.clear();
        self.flaws.clear();
        for (position, name) in self.names.iter().enumerate() {
            match object.get(name).unwrap_or(&Value::Null) {
                Value::Null => record.push_field(""),
                Value::String(text) => record.push_field(text),
                Value::Array(_) | Value::Object(_) => {
                    self.flaws.push((position, NESTED));
                    record.push_field("");
                }
                plain => record.push_field(&plain.to_string()),
            }
        }
        Ok(true)
    }

    fn fraction(&self) -> f64 {
        self.file.fraction()
    }

    fn flaws(&self) -> &[(usize, &'static str)] {
        &self.flaws
    }
}
