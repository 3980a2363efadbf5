//! The naming rules that the doctor proposes, as text.

use std::collections::BTreeSet;

use crate::{Naming, Result};

#[derive(Default)]
pub(super) struct Proposal {
    pub standard: bool,
    rules: BTreeSet<String>,
}

/// How a rule chooses names within a namespace.
pub(super) enum Choice<'a> {
    All,
    Name(&'a str),
    Pattern(&'a str),
}

impl Proposal {
    pub fn ignore_case(&mut self, namespace: &str) {
        self.add("case", namespace, Choice::All, "ignore = true");
    }

    pub fn partition(&mut self, namespace: &str, names: Choice<'_>, suffix: &str) {
        self.add("partition", namespace, names, &format!("suffix = {}", quoted(suffix)));
    }

    pub fn one_off(&mut self, namespace: &str, names: Choice<'_>) {
        self.add("jobs", namespace, names, r#"are = "one_off""#);
    }

    /// Moves some names to another namespace, and may put a database in front.
    pub fn rename(&mut self, namespace: &str, names: Choice<'_>, to: &str, database: Option<&str>) {
        let mut rest = format!("to_namespace = {}", quoted(&to.replace('$', "$$")));
        if let Some(database) = database {
            rest += &format!("\nto_name = {}", quoted(&format!("{}.${{0}}", database.replace('$', "$$"))));
        }
        self.add("rename", namespace, names, &rest);
    }

    fn add(&mut self, kind: &str, namespace: &str, names: Choice<'_>, rest: &str) {
        let names = match names {
            Choice::All => String::new(),
            Choice::Name(name) if !name.contains('*') => format!("name = {}\n", quoted(name)),
            Choice::Name(name) => format!("pattern = {}\n", quoted(&regex_lite::escape(name))),
            Choice::Pattern(pattern) => format!("pattern = {}\n", quoted(pattern)),
        };
        self.rules.insert(format!("[[{kind}]]\nnamespace = {}\n{names}{rest}\n", quoted(namespace)));
    }

    /// A whole file: the rules that there are, and then these.
    pub fn text(&self, rules: &Naming) -> Result<String> {
        let rules =
            if self.standard && !rules.has_standard() { rules.with_standard()? } else { rules.clone() };
        let own = Some(format!("{}\n", rules.as_str().trim_end())).filter(|text| text.len() > 1);
        Ok(Vec::from_iter(own.into_iter().chain(self.rules.iter().cloned())).join("\n"))
    }
}

/// JSON's strings are TOML's too, but for the character DEL.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', r"\u007f")
}
