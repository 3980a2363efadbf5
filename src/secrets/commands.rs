//! Passwords behind flags that mean one only to some programs, such as curl's `-u` and mysql's `-p`.

use std::borrow::Cow;

use super::MASK;
use super::edits::Edits;
use super::keys::is_harmless;
use super::pairs::QUOTES;

/// What stands around a word in a shell's text, or in a printed list of arguments.
const OPENERS: [char; 6] = ['"', '\'', '\\', '[', '(', '`'];
const CLOSERS: [char; 8] = ['"', '\'', '\\', ']', ')', '`', ',', ';'];
/// How far to look for the quote that closes a password, which keeps the cost linear.
const LONGEST: usize = 128;

#[derive(Clone, Copy)]
enum Program {
    Curl,
    MySql,
    SshPass,
}

/// Follows the words of some commands.
#[derive(Default)]
pub(super) struct Command {
    program: Option<Program>,
    /// Whether the last word was a flag whose value has a password.
    awaits_value: bool,
}

impl Command {
    /// Takes the next word, and says where in it a password begins.
    pub fn password_in(&mut self, word: &str) -> Option<usize> {
        let value = match self.program {
            _ if std::mem::take(&mut self.awaits_value) => Some(word),
            Some(Program::Curl) => after_login_flag(word),
            Some(Program::MySql) => word.strip_prefix("-p").filter(|it| !it.is_empty()),
            Some(Program::SshPass) => word.strip_prefix("-p"),
            None => None,
        };
        let Some(value) = value else {
            self.note_program(word);
            return None;
        };
        let password = match self.program {
            _ if value.is_empty() => {
                self.awaits_value = true;
                return None;
            }
            Some(Program::Curl) => value.split_once(':')?.1,
            Some(Program::SshPass) => {
                self.program = None;
                value
            }
            _ => value,
        };
        Some(word.len() - password.len())
    }

    fn note_program(&mut self, word: &str) {
        let name = word.rsplit(['/', '(', '`', '"', '\'']).next().unwrap_or(word);
        self.program = match name {
            "curl" => Some(Program::Curl),
            "mysql" | "mysqldump" => Some(Program::MySql),
            "sshpass" => Some(Program::SshPass),
            "&&" | "||" | "|" => None,
            "ssh" | "scp" | "sftp" | "rsync" if matches!(self.program, Some(Program::SshPass)) => None,
            _ => self.program,
        };
    }
}

/// What follows curl's flag for a login in the same word. A short one may end a group, as in `-fsSu`.
fn after_login_flag(word: &str) -> Option<&str> {
    let (long, value) = word.split_once('=').unwrap_or((word, ""));
    if matches!(long, "--user" | "--proxy-user") {
        return Some(value);
    }
    word.strip_prefix('-')?.trim_start_matches(|it| "fgGiIkLnNOsSv#".contains(it)).strip_prefix(['u', 'U'])
}

pub(super) fn masked(text: &str) -> Cow<'_, str> {
    if !["curl", "mysql", "sshpass"].iter().any(|program| text.contains(program)) {
        return text.into();
    }
    let mut edits = Edits::new(text);
    let mut command = Command::default();
    let mut start = 0;
    let mut last = ' ';
    let is_break = |letter: char| {
        let follows_quote = QUOTES.contains(&std::mem::replace(&mut last, letter));
        letter.is_whitespace() || letter == ',' && follows_quote
    };
    for piece in text.split_inclusive(is_break) {
        let opened = piece.trim_start_matches(OPENERS);
        let word = opened.trim_end().trim_end_matches(CLOSERS);
        let word_start = start + piece.len() - opened.len();
        if !word.is_empty()
            && let Some(at) = command.password_in(word)
        {
            let password = word[at..].trim_start_matches('\\').trim_start_matches(QUOTES);
            let word_end = word_start + word.len();
            let first = word_end - password.len();
            let end = closing_quote(text, &text[start..first], word_end).unwrap_or(word_end);
            if !is_harmless("", &text[first..end]) {
                edits.change(first..end, MASK);
            }
        }
        // A semicolon may be within an argument, so only a line's end ends a command.
        if piece.ends_with('\n') && !piece.trim_end().ends_with(['\\', ',']) {
            command = Command::default();
        }
        start += piece.len();
    }
    edits.apply()
}

/// Where a password ends that goes on past `word_end`, as the start of its word, `before`, opens a quote.
fn closing_quote(text: &str, before: &str, word_end: usize) -> Option<usize> {
    let quote = before.bytes().rfind(|it| b"\"'".contains(it))?;
    if before.bytes().filter(|&it| it == quote).count().is_multiple_of(2) {
        return None;
    }
    let mut line = text[word_end..].bytes().take(LONGEST).take_while(|&it| it != b'\n');
    let length = line.position(|it| it == quote)?;
    Some(word_end + text[word_end..][..length].trim_end_matches('\\').len())
}
