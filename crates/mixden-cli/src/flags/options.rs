//! A flag for each of the library's options, and options from TOML files.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, anyhow};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command, FromArgMatches};
use mixden::internal::OptionInfo;
use mixden::{Config, ModelKind};
use serde_json::{Map, Value};

use crate::output::files;

/// The options given as flags.
pub struct OptionFlags(pub Config);

fn flag(option: &OptionInfo) -> Arg {
    let only = match option.only_for {
        Some(ModelKind::Mdn) => " [MDN only]",
        Some(ModelKind::Kmn) => " [KMN only]",
        None => "",
    };
    let flag = Arg::new(option.name)
        .long(long(option.name))
        .help(format!("{}{only}", option.help.trim_end_matches('.')))
        .help_heading(option.group)
        .value_name(option.value);
    match option.value {
        "BOOL" => flag.num_args(0..=1),
        "NAME" => flag,
        _ if option.name == "monotone" => flag.action(ArgAction::Append),
        _ => flag.allow_hyphen_values(true),
    }
}

/// Gives each bare switch its value, or it would take the table that follows it for one.
pub fn settle_switches(mut args: Vec<OsString>) -> Vec<OsString> {
    for option in Config::OPTIONS.iter().filter(|option| option.value == "BOOL") {
        let flag = format!("--{}", long(option.name));
        let is_value = |next: &OsString| {
            Config::default().set_text(option.name, &next.to_string_lossy()).is_ok()
        };
        for at in 0..args.iter().take_while(|&arg| arg != "--").count() {
            if args[at] == *flag && !args.get(at + 1).is_some_and(is_value) {
                args[at].push("=true");
            }
        }
    }
    args
}

pub fn long(name: &str) -> String {
    name.replace('_', "-")
}

impl clap::Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Config::OPTIONS.iter().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Config::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for OptionInfo { name, .. } in Config::OPTIONS {
            if let Some(texts) = matches.get_many::<String>(name) {
                let set = self.0.set_text(name, &Vec::from_iter(texts.cloned()).join(","));
                set.map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))?;
            }
        }
        Ok(())
    }
}

/// Reads a TOML file of options and passes them to `interpret`. Errors name the file.
pub fn read_toml<T>(
    path: &Path,
    interpret: impl FnOnce(Map<String, Value>) -> mixden::Result<T>,
) -> Result<T> {
    files::check_input(path)?;
    let read = || -> Result<T> { Ok(interpret(toml::from_str(&std::fs::read_to_string(path)?)?)?) };
    read().map_err(|error| anyhow!("{}: {error}", path.display()))
}

/// Options as they would be typed.
pub fn as_flags(config: &Config) -> String {
    fn typed(value: &Value) -> String {
        match value {
            Value::Array(items) if items.is_empty() => "none".into(),
            Value::Array(items) if items.iter().any(Value::is_array) => {
                format!("'{}'", items.iter().map(typed).collect::<Vec<_>>().join(";"))
            }
            Value::Array(items) if items.len() == 2 && items[0].is_null() => {
                format!("-inf,{}", typed(&items[1]))
            }
            Value::Array(items) => items.iter().map(typed).collect::<Vec<_>>().join(","),
            Value::Object(pairs) if pairs.is_empty() => "none".into(),
            Value::Object(pairs) => {
                Vec::from_iter(pairs.iter().map(|(name, it)| format!("{name}={it}"))).join(",")
            }
            Value::String(text) => text.clone(),
            // Only an open side of `support` is null.
            Value::Null => "inf".into(),
            other => other.to_string(),
        }
    }
    let flags = config
        .to_map()
        .into_iter()
        .map(|(name, value)| format!("--{} {}", long(&name), typed(&value)));
    flags.collect::<Vec<_>>().join(" ")
}
