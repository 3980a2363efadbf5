//! JSON that is safe to show.

use std::io::{self, Write};

use serde::Serialize;

use crate::words::printable;

/// Writes `value` as one line of JSON. Characters that are not [`printable`] are escaped, which JSON allows
/// and does not require.
pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, SafeJson))?;
    writeln!(out)
}

/// [`write_json`] for a value whose type is not known.
pub trait Json {
    fn json(&self, out: &mut dyn Write) -> io::Result<()>;
}

impl<T: Serialize> Json for T {
    fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        write_json(self, out)
    }
}

/// Also escapes the control characters that JSON lets through.
struct SafeJson;

impl serde_json::ser::Formatter for SafeJson {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        let mut from = 0;
        let is_unsafe = |it: char| {
            !it.is_ascii_graphic() && printable(it.encode_utf8(&mut [0; 4])).len() != it.len_utf8()
        };
        for (at, character) in fragment.char_indices().filter(|(_, it)| is_unsafe(*it)) {
            write!(out, "{}\\u{:04x}", &fragment[from..at], u32::from(character))?;
            from = at + character.len_utf8();
        }
        out.write_all(&fragment.as_bytes()[from..])
    }

    /// Facets have no white space outside their strings, so any such character is inside one.
    fn write_raw_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        self.write_string_fragment(out, fragment)
    }
}
