//! Writes `python/lineagedb/_declared.py` from the declarations of the requests.

use std::collections::BTreeSet;
use std::fmt::Write;

use lineagedb::api::SqlRequest;
use lineagedb::api::operations::{Access, OPERATIONS, Operation};
use lineagedb::api::parameters::{Holds, Parameter, Parameters, Place, Request};

const PATH: &str = "python/lineagedb/_declared.py";

/// These have only their keywords here. Their methods take files or Python's own objects, or have a faster way.
const BY_HAND: [&str; 6] = ["downstream", "upstream", "path", "ingest", "check", "sql"];
/// These have nothing here, as another method stands for them or sets their parameters.
const LEFT_OUT: [&str; 4] = ["set-naming", "clear-retention", "verify", "wait"];

const HEADER: &str = r#""""The methods and the keywords that follow from the library's requests. `tests/cli/python.rs` writes this."""

# fmt: off
from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._types import Age, Names, Path, Time, Window

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._answer import Answer
"#;

const CALLER: &str = r#"

class Caller:
    def _call(self, operation: str, keywords: Mapping[str, Any]) -> Answer:
        raise NotImplementedError
"#;

fn name(parameter: &Parameter) -> &str {
    if parameter.name == "from" { "from_" } else { parameter.name }
}

fn annotation(parameter: &Parameter) -> String {
    let one = match (parameter.holds, parameter.is_list) {
        (Holds::Switch, _) => return "bool".into(),
        (Holds::Count, false) => "int",
        (Holds::Count, true) => "int | Iterable[int]",
        (Holds::Seconds, _) => "float",
        (Holds::Text, false) => "str",
        (Holds::Text, true) => "Names",
        (Holds::OneOf(words), _) => &format!("Literal{words:?}"),
        (Holds::Path, _) => "Path",
        (Holds::Time, _) => "Time",
        (Holds::Window, _) => "Window",
        (Holds::Age, _) => "Age",
        (Holds::Commit, _) => "int | Time",
        (Holds::Horizon, _) => "Names | Mapping[str, Time]",
        (Holds::Lists, _) => "Mapping[str, Iterable[str]]",
    };
    if parameter.place == Place::Required { one.into() } else { format!("{one} | None") }
}

fn class_name(operation: &str) -> String {
    String::from_iter(operation.split('-').map(|word| word[..1].to_uppercase() + &word[1..])) + "Keywords"
}

fn docstring(text: &str) -> String {
    format!(r#""""{}""""#, text.replace('\\', r"\\"))
}

fn keywords(parameters: &Parameters) -> Vec<&Parameter> {
    parameters.list.iter().filter(|it| it.place == Place::Keyword).collect()
}

fn write_keywords(out: &mut String, operation: &str, parameters: &Parameters) {
    let keywords = keywords(parameters);
    if !keywords.is_empty() {
        writeln!(out, "\n\nclass {}(TypedDict, total=False):", class_name(operation)).unwrap();
    }
    for keyword in keywords {
        writeln!(out, "    {}: {}\n    {}", name(keyword), annotation(keyword), docstring(keyword.about))
            .unwrap();
    }
}

fn write_method(out: &mut String, Operation { name: operation, parameters, .. }: &Operation) {
    let mut arguments = vec!["self".to_owned()];
    let mut request = Vec::new();
    for parameter in parameters.list.iter().filter(|it| it.place != Place::Keyword) {
        let default = if parameter.place == Place::Optional { " = None" } else { "" };
        arguments.push(format!("{}: {}{default}", name(parameter), annotation(parameter)));
        request.push(format!("{:?}: {}", parameter.name, name(parameter)));
    }
    if !keywords(parameters).is_empty() {
        arguments.push(format!("**keywords: Unpack[{}]", class_name(operation)));
        request.push("**keywords".into());
    }
    writeln!(out, "\n    def {}({}) -> Answer:", operation.replace('-', "_"), arguments.join(", ")).unwrap();
    writeln!(out, "        {}", docstring(parameters.about)).unwrap();
    writeln!(out, "        return self._call({operation:?}, {{{}}})", request.join(", ")).unwrap();
}

fn module() -> String {
    let operations = Vec::from_iter(OPERATIONS.iter().filter(|it| !LEFT_OUT.contains(&it.name)));
    let mut out = format!("{HEADER}\n");
    for (constant, holds) in [("WINDOWS", Holds::Window), ("AGES", Holds::Age)] {
        let all = operations.iter().flat_map(|it| &it.parameters.list);
        let names = BTreeSet::from_iter(all.filter(|it| it.holds == holds).map(|it| it.name));
        writeln!(out, "{constant} = {names:?}").unwrap();
    }
    for operation in &operations {
        write_keywords(&mut out, operation.name, &operation.parameters);
    }
    write_keywords(&mut out, "sql", &SqlRequest::parameters());
    out += CALLER;
    let with_methods = operations.into_iter().filter(|it| !BY_HAND.contains(&it.name));
    let (questions, actions): (Vec<_>, Vec<_>) =
        with_methods.partition(|it| it.access == Access::Read || it.name == "export");
    for (class, operations) in [("Asking", questions), ("Acting", actions)] {
        write!(out, "\n\nclass {class}(Caller):").unwrap();
        for operation in operations {
            write_method(&mut out, operation);
        }
    }
    out
}

#[test]
fn pythons_methods_and_keywords_are_those_that_are_declared() {
    let module = module();
    if std::env::var_os("LINEAGEDB_WRITE").is_some() {
        std::fs::write(PATH, &module).unwrap();
    }
    let is_current = std::fs::read_to_string(PATH).unwrap().lines().eq(module.lines());
    assert!(is_current, "{PATH} is out of date; run this test with LINEAGEDB_WRITE=1");
}
