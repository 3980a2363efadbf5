//! The lines of a script that are meant for its client and not for the database.

use std::borrow::Cow;

/// The script as plain statements between semicolons. Everything keeps its line and its column.
pub(super) fn plain(text: &str) -> String {
    let mut plain = String::new();
    let mut delimiter = ";";
    let mut is_between = true;
    // The tokenizer ends a comment only at a line feed.
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    for line in text.split(separator) {
        let content = line.trim();
        let (first, rest) = content.split_once(char::is_whitespace).unwrap_or((content, ""));
        let is_command = first.starts_with(['\\', '!', '.']) && first[1..].starts_with(char::is_alphabetic);
        let kept: Cow<'_, str> = if is_between && first.eq_ignore_ascii_case("delimiter") && !rest.is_empty()
        {
            delimiter = rest.trim();
            ";".into()
        } else if is_between && is_command {
            // psql's `\copy` is a COPY. One that runs another file is left to fail, and so gets a doubt.
            match &first[1..] {
                "copy" | "i" | "ir" | "include" | "read" | "source" => format!(" {};", &content[1..]).into(),
                _ => ";".into(),
            }
        } else if content == "-- COMMAND ----------" || line.trim_end() == "/" && is_between {
            ";".into()
        } else {
            match line.trim_end().strip_suffix(delimiter) {
                Some(statement) if delimiter != ";" => format!("{statement};").into(),
                _ => line.into(),
            }
        };
        if !content.is_empty() && !kept.trim_start().starts_with("--") {
            is_between = kept.trim_end().ends_with(';');
        }
        plain.extend([&*kept, "\n"]);
    }
    plain
}
