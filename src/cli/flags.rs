//! The flags of a command, from the declaration of its request.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Command, ValueHint};
use serde_json::Value;

use crate::api::parameters::{Holds, Keywords, Parameter, Parameters, Place};
use crate::{Interval, Time};

/// The parameters that `--format` sets.
const SET_BY_FORMAT: [&str; 2] = ["dbt", "format"];

/// A command with the flags of a request.
pub fn command(name: &'static str, parameters: &Parameters) -> Command {
    with_flags(Command::new(name).about(parameters.about), parameters, &[])
}

/// Adds the flags of a request, except those that the command takes in a way of its own.
pub fn with_flags(command: Command, parameters: &Parameters, except: &[&str]) -> Command {
    let is_flag = |it: &&Parameter| !except.contains(&it.name) && !SET_BY_FORMAT.contains(&it.name);
    let command = command.args(parameters.list.iter().filter(is_flag).map(argument));
    if parameters.list.iter().any(|it| it.name == "flow") {
        return command.group(ArgGroup::new("when").args(["at", "during", "flow"]));
    }
    command
}

fn argument(parameter: &Parameter) -> Arg {
    let &Parameter { name, about, place, holds, is_list, label } = parameter;
    let argument = match place {
        Place::Keyword => Arg::new(name).help(about).long(name.replace('_', "-")),
        _ => Arg::new(name).help(about).required(place == Place::Required),
    };
    let argument = match holds {
        Holds::Switch => return argument.action(ArgAction::SetTrue).value_parser(parser(holds)),
        Holds::OneOf(words) => argument.value_parser(PossibleValuesParser::new(words).map(Value::String)),
        Holds::Path => argument.value_parser(parser(holds)).value_hint(ValueHint::AnyPath),
        _ => argument.value_parser(parser(holds)),
    };
    let usual = match holds {
        Holds::Count if place == Place::Keyword => "N",
        Holds::Seconds => "SECONDS",
        Holds::Time => "TIME",
        Holds::Window => "WINDOW",
        Holds::Age => "AGE",
        Holds::Commit => "COMMIT|TIME",
        Holds::Horizon => "NAMESPACE=AGE",
        _ => &name.to_uppercase(),
    };
    argument.value_name(label.unwrap_or(usual).to_owned()).action(if is_list {
        ArgAction::Append
    } else {
        ArgAction::Set
    })
}

/// A malformed time is a wrong command line, which is told before any store is opened.
fn parser(holds: Holds) -> impl TypedValueParser<Value = Value> {
    move |text: &str| -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
        match holds {
            Holds::Time => _ = Time::parse_relative(text, Time::now())?,
            Holds::Window => _ = Interval::parse_relative(text, Time::now())?,
            _ => {}
        }
        Ok(holds.read(text)?)
    }
}

/// What was given for the parameters that have a flag from [`with_flags`].
pub fn keywords(parameters: &Parameters, given: &ArgMatches) -> Keywords {
    let mut keywords = Keywords::new();
    for parameter in &parameters.list {
        let Ok(Some(values)) = given.try_get_many::<Value>(parameter.name) else { continue };
        let mut values = values.cloned();
        let value = if parameter.is_list { values.collect() } else { values.next().unwrap_or_default() };
        if value != false {
            keywords.insert(parameter.name.into(), value);
        }
    }
    keywords
}
