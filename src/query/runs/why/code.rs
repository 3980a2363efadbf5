//! Whether two texts of a job's code differ by more than what each run fills in.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::model::Time;

/// So many runs with texts of one shape show where a run fills something in.
const STEADY: usize = 3;

/// Words, and each sign apart. A date or a decimal is one word.
fn words(text: &str) -> Vec<&str> {
    let is_letter = |it: char| it.is_alphanumeric() || it == '_';
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let is_in_number = |at: usize| {
            let is_digit = |at: usize| rest.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
            at > 0 && b"-:./".contains(&rest.as_bytes()[at]) && is_digit(at - 1) && is_digit(at + 1)
        };
        let end = rest.char_indices().find(|&(at, it)| !is_letter(it) && !is_in_number(at));
        let (word, after) = rest.split_at(end.map_or(rest.len(), |(at, _)| at.max(first.len_utf8())));
        words.push(word);
        rest = after.trim_start();
    }
    words
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|it| it.is_ascii_digit())
}

fn have_one_shape(one: &[&str], other: &[&str]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(a, b)| a == b || has_digit(a) && has_digit(b))
}

/// Whether a word moved on as the calendar did between two runs, in some time zone, or a day or a month behind.
fn follows_the_calendar(words: [&str; 2], runs: [Time; 2]) -> bool {
    let [earlier, later] = runs.map(|time| time + Duration::from_hours(14));
    let lags = (0..=50).chain([28 * 24 + 14, 31 * 24 + 14]).map(Duration::from_hours);
    lags.into_iter().any(|lag| {
        let [old, new] = [earlier, later].map(|time| jiff::tz::Offset::UTC.to_datetime((time - lag).into()));
        let is_dated =
            words[0].contains(&old.year().to_string()) && words[1].contains(&new.year().to_string());
        let is_of_epoch = words.iter().all(|it| it.len() >= 10 && it.parse::<u64>().is_ok());
        let parts = [[old.month(), new.month()], [old.day(), new.day()], [old.hour(), new.hour()]];
        is_dated || is_of_epoch || parts.iter().any(|it| words.map(|word| word.parse().ok()) == it.map(Some))
    })
}

/// Whether `now` is other code than the `past` texts, of which the latest is first. `runs` has the times of that one and of `now`.
pub(super) fn has_changed(past: &[String], now: &str, runs: [Time; 2]) -> bool {
    let now = words(now);
    let past = Vec::from_iter(past.iter().map(|it| words(it)));
    let Some(latest) = past.first() else { return false };
    let alike = &past[..past.iter().take_while(|it| have_one_shape(it, latest)).count()];
    if alike.len() < STEADY.min(past.len()) {
        return differs_as_a_set(&past, &now);
    }
    let is_edited = |at: usize| {
        let was_fixed = alike.len() > 1 && alike.iter().take(STEADY).all(|it| it[at] == latest[at]);
        was_fixed && now[at] != latest[at] && !follows_the_calendar([latest[at], now[at]], runs)
    };
    !have_one_shape(latest, &now) || (0..now.len()).any(is_edited)
}

/// For code whose shape varies from run to run: whether it lost a word that it always had, or gained one unlike before.
fn differs_as_a_set(past: &[Vec<&str>], now: &[&str]) -> bool {
    let plain =
        |text: &[&str]| BTreeSet::from_iter(text.iter().filter(|it| !has_digit(it)).map(|it| it.to_string()));
    let now = plain(now);
    let past = Vec::from_iter(past.iter().map(|it| plain(it)));
    let has_lost = past[0].difference(&now).any(|word| past.iter().all(|it| it.contains(word)));
    let has_gained = |text: &BTreeSet<String>, past: &[BTreeSet<String>]| {
        text.iter().any(|word| past.iter().all(|it| !it.contains(word)))
    };
    let gains = (1..past.len()).filter(|&at| has_gained(&past[at - 1], &past[at..])).count();
    has_lost || has_gained(&now, &past) && gains < STEADY
}

/// The first line that each text has and the other lacks. A comment is the last choice.
pub(super) fn first_difference<'a>(before: &'a str, after: &'a str) -> [Option<&'a str>; 2] {
    let only_in = |text: &'a str, other: &str| {
        let others = BTreeSet::from_iter(other.lines().map(str::trim));
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !others.contains(line));
        lines.min_by_key(|line| line.starts_with("--") || line.starts_with("/*"))
    };
    [only_in(before, after), only_in(after, before)]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// To the first of April.
    fn changed(past: &[String], now: &str) -> bool {
        has_changed(past, now, ["2026-03-31T03:00:00Z", "2026-04-01T03:00:00Z"].map(|it| it.parse().unwrap()))
    }

    fn daily(day: u32, month: u32, rest: &str) -> String {
        format!("select {rest} from s where day = '2026-{month:02}-{day:02}' and month = {month} and n > 0")
    }

    #[test]
    fn what_a_run_fills_in_is_no_change() {
        let past = Vec::from_iter((24..=31).rev().map(|day| daily(day, 3, "cents / 12")));
        assert!(!changed(&past, &daily(1, 4, "cents  /  12")));
        assert!(!changed(&past[..1], &daily(1, 4, "cents / 12")));
        for edit in ["cents / 1", "cents * 12", "distinct cents / 12", "(cents / 12)"] {
            assert!(changed(&past, &daily(1, 4, edit)), "{edit}");
        }
        assert!(!changed(&vec!["where month = '2026-03'".into(); 8], "where month = '2026-04'"));
    }

    #[test]
    fn steady_code_changes_by_any_word_or_sign() {
        let code = "select a, (b + c) * d from s where n >= 5 and day > '2020-01-01'";
        let past = vec![code.to_owned(); 3];
        for (old, new) in [("5", "6"), (">=", ">"), ("(b + c)", "b + c"), ("2020", "2024"), ("a,", "é,")] {
            assert!(changed(&past, &code.replace(old, new)), "{new}");
        }
        assert!(!changed(&past, &code.replace(", ", ",\n")));
    }

    #[test]
    fn a_list_that_varies_is_no_change() {
        let listing =
            |length: usize| format!("select a from s where id in ({})", vec!["7"; length].join(", "));
        let past = [3, 5, 2, 4].map(listing);
        assert!(!changed(&past, &listing(9)));
        assert!(changed(&past, &listing(9).replace(" a ", " b ")));
    }
}
