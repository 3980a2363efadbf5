//! Credentials in SQL, by its tokens alone.
//!
//! In a query `password` is a column, and only a string that it is compared with or set to is a secret. Elsewhere, as
//! in `COPY`, `CREATE` and `SET`, it is an option. A mask is always a literal, so the statement still parses.

use std::borrow::Cow;
use std::ops::Range;

use super::edits::{Edits, then};
use super::keys::{Secrecy, is_harmless, is_in_key, is_setting, lists};
use super::pairs::is_list_of_settings;
use super::urls::{Users, without_logins};
use super::{MASK, quoted};

const QUERIES: &str = "select where insert update merge delete check partition";
/// These begin a statement that has options, if they come first.
const COMMANDS: &str =
    "copy unload set attach exec execute call backup restore load open connect change export declare";
/// In a procedure or a plan, a statement also begins after these.
const OPENERS: &str = "begin then else loop explain analyze";
/// And these do wherever they stand, as T-SQL needs no semicolon.
const DEFINITIONS: &str = "create alter grant";
const OPTION_LISTS: &str = "options tblproperties properties serdeproperties dbproperties";

/// Functions, procedures and ClickHouse's engines, by the position of their secret argument.
const POSITIONS: [(&str, usize); 5] = [
    ("crypt", 0),
    (
        "aes_encrypt aes_decrypt pgp_sym_encrypt pgp_sym_decrypt sp_addlogin sp_addapprole sp_setapprole \
         sp_xp_cmdshell_proxy_account",
        1,
    ),
    ("s3 gcs", 2),
    ("s3cluster", 3),
    (
        "mysql postgresql materializedmysql materializedpostgresql mongodb remote remotesecure azureblobstorage \
         sp_addlinkedsrvlogin",
        4,
    ),
];
/// What follows the URL of `s3()` when it has no credentials.
const FORMATS: [&str; 9] = ["csv", "tsv", "tab", "json", "parquet", "orc", "avro", "arrow", "nosign"];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Class {
    Word,
    String,
    /// In double quotes or backticks: a name in some dialects, and a string in others.
    Quoted,
    Comment,
    #[default]
    Sign,
}

#[derive(Clone, Default)]
struct Token<'a> {
    class: Class,
    /// Without its quotes.
    text: &'a str,
    inner: Range<usize>,
    end: usize,
}

/// A statement, or a pair of parentheses in one.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    has_options: bool,
    is_option_list: bool,
    is_definition: bool,
    is_of_a_login: bool,
    is_after_identified: bool,
    /// The function or the procedure whose arguments these are, without its schema.
    function: &'a str,
    /// Those outside any `brackets` of an array or a map.
    commas: usize,
    brackets: usize,
    semicolons: usize,
    has_format: bool,
    /// Sets of positions in a list: where this one names a secret, where the last one within it did, where each row of its
    /// VALUES has one, and where this one has.
    naming: u128,
    last_naming: u128,
    in_rows: u128,
    secrets: u128,
}

pub(super) fn is_statement(text: &str) -> bool {
    let text = text.trim_start_matches(|it: char| it.is_whitespace() || it == '(');
    let word = text.split(char::is_whitespace).next().unwrap_or_default();
    [QUERIES, COMMANDS, DEFINITIONS, "with begin explain use drop truncate -- /* //"]
        .iter()
        .any(|it| lists(it, word))
        && !lists("export check open connect", word)
}

pub(super) fn masked(text: &str, depth: usize) -> Cow<'_, str> {
    then(masked_tokens(text, depth), |text| without_logins(text, Users::Kept))
}

fn masked_tokens(text: &str, depth: usize) -> Cow<'_, str> {
    let mut edits = Edits::new(text);
    let mut outer = Vec::new();
    let mut scope = Scope::default();
    // The last token and the one before it, apart from comments.
    let mut last = Token { text: ";", ..Token::default() };
    let mut earlier = Token::default();
    let mut at = 0;
    while let Some(token) = next_token(text, at) {
        at = token.end;
        let is_assigned = last.class == Class::Sign && lists("= => :=", last.text);
        let key = if is_assigned { &earlier } else { &last };
        let follows_by =
            scope.is_after_identified && last.class == Class::Word && lists("by as replace", last.text);
        if matches!(token.class, Class::Word | Class::Quoted) && Secrecy::of(token.text) == Secrecy::Sure {
            scope.naming |= scope.position();
        }
        match token.class {
            Class::Comment => {
                edits.change(token.inner, quoted(token.text, depth));
                continue;
            }
            Class::String | Class::Quoted => {
                let is_secret =
                    follows_by || scope.is_secret_argument(&last, &token) || scope.holds(key, &last, &token);
                if is_secret && !is_harmless(key.text, token.text) {
                    edits.change(token.inner.clone(), MASK);
                } else {
                    edits.change(token.inner.clone(), within_quotes(text, &token, depth));
                }
            }
            _ if follows_by && token.class == Class::Word && !lists("password values random", token.text) => {
                at = mask_bare(text, token.inner.start, "", &mut edits).max(at);
            }
            _ if last.text == "=" && scope.holds_bare(text, key, &token) => {
                at = mask_bare(text, token.inner.start, key.text, &mut edits).max(at);
            }
            Class::Word => scope.take_word(token.text, last.text),
            Class::Sign if token.text == "(" => {
                let is_option_list = lists(OPTION_LISTS, last.text);
                let has_options = scope.has_options || is_option_list;
                // A function's arguments are as secret as its value.
                let secrets = if scope.secrets & scope.position() == 0 { scope.in_rows } else { u128::MAX };
                outer.push(scope);
                scope = Scope {
                    secrets,
                    has_options,
                    is_option_list,
                    function: unqualified(last.text),
                    ..Scope::default()
                };
            }
            Class::Sign if token.text == ")" => {
                scope = Scope { last_naming: scope.naming, ..outer.pop().unwrap_or_default() };
            }
            Class::Sign if lists("[ {", token.text) => scope.brackets += 1,
            Class::Sign if lists("] }", token.text) => scope.brackets = scope.brackets.saturating_sub(1),
            Class::Sign if token.text == "," && scope.brackets == 0 => scope.commas += 1,
            // `OPENROWSET('provider', 'server';'user';'password', …)`
            Class::Sign if token.text == ";" && lists("openrowset", scope.function) => scope.semicolons += 1,
            Class::Sign if token.text == ";" => scope = Scope::default(),
            Class::Sign => {}
        }
        earlier = std::mem::replace(&mut last, token);
    }
    edits.apply()
}

fn unqualified(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

impl<'a> Scope<'a> {
    /// The set of the one that the list has come to.
    fn position(&self) -> u128 {
        u32::try_from(self.commas).ok().and_then(|it| 1_u128.checked_shl(it)).unwrap_or(0)
    }

    fn take_word(&mut self, word: &'a str, last: &str) {
        self.in_rows = if lists("values", word) { self.last_naming } else { 0 };
        if lists(QUERIES, word) {
            (self.last_naming, self.secrets) = (0, 0);
        }
        // T-SQL calls a procedure with no parentheses.
        let name = unqualified(word);
        if lists("exec execute", last) || name.get(..3).is_some_and(|start| lists("sp_", start)) {
            self.function = name;
            self.commas = 0;
        } else if lists(QUERIES, word) || lists("go", word) {
            self.function = "";
        }
        let is_in_query =
            lists(QUERIES, word) || lists("join", word) || lists("as", last) && lists("from", word);
        let is_command =
            last == ";" && lists(COMMANDS, word) || lists(OPENERS, last) && lists("copy unload", word);
        if is_in_query && !self.is_option_list {
            self.has_options = false;
            self.is_after_identified = false;
            // `GRANT SELECT` begins no query.
            self.is_definition &= last.eq_ignore_ascii_case("grant") || last == ",";
        } else if lists(DEFINITIONS, word) || is_command {
            self.has_options = true;
        } else if lists(DEFINITIONS, last) && lists("user role login", word)
            || lists("password", last) && lists("for", word)
        {
            self.is_of_a_login = self.has_options;
        } else if word.eq_ignore_ascii_case("identified") {
            self.is_after_identified = self.is_definition;
        }
        self.is_definition |= lists(DEFINITIONS, word);
    }

    /// Whether the quoted `value` of `key` is a secret. `last` is the sign between them, or else the key.
    fn holds(&self, key: &Token<'_>, last: &Token<'_>, value: &Token<'_>) -> bool {
        let secrecy = Secrecy::of(key.text);
        let is_assigned = last.class == Class::Sign;
        if self.is_of_a_login && last.text == "=" && key.class != Class::Word {
            // `SET PASSWORD FOR 'ann'@'host' = '…'`
            true
        } else if secrecy == Secrecy::None || is_list_of_settings(key.text, value.text) {
            false
        } else if value.class == Class::Quoted {
            self.is_option_list
                || self.is_of_a_login && lists("password", key.text)
                || self.has_options && is_assigned
        } else {
            self.has_options || last.text == "=>" || is_assigned && secrecy == Secrecy::Sure
        }
    }

    /// The same for a value without quotes, as Hive and Spark take them, and as a URL has them.
    fn holds_bare(&self, text: &str, key: &Token<'_>, value: &Token<'_>) -> bool {
        let before = &text[..key.inner.start];
        let is_option = self.has_options && !before.ends_with('@') || before.ends_with(['?', '&']);
        let secrecy = if is_option && value.text != "(" { Secrecy::of(key.text) } else { Secrecy::None };
        secrecy == Secrecy::Sure || secrecy == Secrecy::AsSetting && is_setting(key.text)
    }

    /// As `sp_password` and `set_user_password` are. Nothing says which of their arguments is the secret.
    fn is_about_passwords(&self) -> bool {
        Secrecy::of(self.function) == Secrecy::Sure
    }

    fn is_secret_argument(&mut self, last: &Token<'_>, value: &Token<'_>) -> bool {
        if value.class == Class::String && (self.is_about_passwords() || self.secrets & self.position() != 0)
            || last.text == ";" && self.semicolons == 2
        {
            return true;
        }
        let Some(&(_, position)) = POSITIONS.iter().find(|it| lists(it.0, self.function)) else {
            return false;
        };
        if value.class != Class::String || !matches!(last.text, "," | "(") {
            return false;
        } else if self.commas + 1 == position && matches!(position, 2 | 3) {
            let start = value.text.to_ascii_lowercase();
            self.has_format = FORMATS.iter().any(|it| start.starts_with(it));
        }
        let is_format =
            matches!(position, 2 | 3) && FORMATS.iter().any(|it| value.text.eq_ignore_ascii_case(it));
        self.commas == position && !self.has_format && !is_format
    }
}

/// Masks the value without quotes at `start`, and gives its end.
fn mask_bare(text: &str, start: usize, key: &str, edits: &mut Edits<'_>) -> usize {
    let rest = &text[start..];
    let length = rest.find(|it: char| it.is_whitespace() || ";,)'\"`".contains(it)).unwrap_or(rest.len());
    if !is_harmless(key, &rest[..length]) {
        // Next to a quote, more quotes would change which text is in a string.
        let mask = if rest[length..].starts_with('\'') { MASK.into() } else { format!("'{MASK}'") };
        edits.change(start..start + length, mask);
    }
    start + length
}

/// A string may be a connection string, or a statement itself.
fn within_quotes<'a>(text: &str, token: &Token<'a>, depth: usize) -> Cow<'a, str> {
    let quote = &text[token.inner.start - 1..token.inner.start];
    if quote == "$" || !token.text.contains(quote) {
        return quoted(token.text, depth);
    }
    let with_backslash = format!("\\{quote}");
    let escaped = if token.text.contains(&with_backslash) { with_backslash } else { quote.repeat(2) };
    match quoted(&token.text.replace(&escaped, quote), depth) {
        Cow::Owned(clean) => clean.replace(quote, &escaped).into(),
        Cow::Borrowed(_) => token.text.into(),
    }
}

fn next_token(text: &str, at: usize) -> Option<Token<'_>> {
    let mut start = text.len() - text[at..].trim_start().len();
    if let [b'N' | b'n' | b'E' | b'e' | b'r' | b'R', b'\'', ..] = text.as_bytes()[start..] {
        start += 1;
    }
    let rest = &text[start..];
    let until = |mark: &str| rest[2..].find(mark).map_or(rest.len(), |length| length + 2);
    // Elsewhere these are operators, or start the name of a temporary table.
    let starts_line = at == 0 || text[at..start].contains('\n') || text[..at].ends_with(';');
    // The lengths of the opening mark, of that and the text, and of the closing mark.
    let (class, open, length, close) = match rest.as_bytes() {
        [] => return None,
        [b'-', b'-', ..] => (Class::Comment, 2, until("\n"), 0),
        [b'/', b'/', ..] | [b'#', b' ', ..] if starts_line => (Class::Comment, 2, until("\n"), 0),
        [b'/', b'*', ..] => (Class::Comment, 2, until("*/"), 2),
        [b'$', b'$', ..] => (Class::String, 2, until("$$"), 2),
        [b'\'', ..] => (Class::String, 1, closing_quote(rest.as_bytes()), 1),
        [b'"' | b'`', ..] => (Class::Quoted, 1, closing_quote(rest.as_bytes()), 1),
        [b'=', b'>', ..] | [b':' | b'!' | b'<' | b'>', b'=', ..] => (Class::Sign, 0, 2, 0),
        [first, ..] if is_in_key(*first) => {
            let bytes = rest.as_bytes();
            let is_end = |&at: &usize| !is_in_key(bytes[at]) || bytes[at..].starts_with(b"--");
            (Class::Word, 0, (1..bytes.len()).find(is_end).unwrap_or(bytes.len()), 0)
        }
        _ => (Class::Sign, 0, rest.chars().next()?.len_utf8(), 0),
    };
    let inner = start + open..start + length;
    Some(Token { class, text: &text[inner.clone()], end: text.len().min(inner.end + close), inner })
}

/// Where the quote that `bytes` start with closes. Dialects differ on `\'`, so what follows it decides.
fn closing_quote(bytes: &[u8]) -> usize {
    let quote = bytes[0];
    let mut at = 1;
    while at < bytes.len() {
        at += match bytes[at..] {
            [b'\\', b'\\', ..] => 2,
            [b'\\', second, third, ..] if second == quote && !b" \n\r\t,;)".contains(&third) => 2,
            [first, second, ..] if first == quote && second == quote => 2,
            [first, ..] if first == quote => return at,
            _ => 1,
        };
    }
    bytes.len()
}
