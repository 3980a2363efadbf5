//! Whether two texts of a job's code differ by more than what each run fills in.

use std::collections::BTreeSet;

/// So many runs with the same text show that nothing is filled in.
const STEADY: usize = 3;

fn words(text: &str) -> Vec<&str> {
    let parts = text.split(|it: char| it.is_whitespace() || "(),;'\"=".contains(it));
    parts.filter(|word| !word.is_empty()).collect()
}

pub(super) fn has_digit(word: &str) -> bool {
    word.bytes().any(|it| it.is_ascii_digit())
}

/// Whether a word may stand for a month or a year, which stays for many runs and then moves on.
fn may_be_of_the_calendar(word: &str) -> bool {
    let mut numbers = word.split(|it: char| !it.is_ascii_digit());
    word.parse::<u8>().is_ok_and(|it| it <= 31) || numbers.any(|it| it.len() >= 4 && it.starts_with("20"))
}

/// Whether `now` is other code than the `past` texts, of which the latest is first.
pub(super) fn has_changed(past: &[String], now: &str) -> bool {
    let now = words(now);
    let past = Vec::from_iter(past.iter().map(|it| words(it)));
    if past.is_empty() || past[0] == now {
        return false;
    } else if past.len() >= STEADY && past[..STEADY].iter().all(|it| *it == past[0]) {
        return true;
    }
    let now = BTreeSet::from_iter(now);
    let past = Vec::from_iter(past.into_iter().map(BTreeSet::from_iter));
    let is_fixed = |word: &str| !has_digit(word) || past.len() > 1 && !may_be_of_the_calendar(word);
    let has_lost =
        past[0].difference(&now).any(|word| is_fixed(word) && past.iter().all(|it| it.contains(word)));
    let has_gained = |text: &BTreeSet<&str>, past: &[BTreeSet<&str>]| {
        text.iter().any(|word| !has_digit(word) && past.iter().all(|it| !it.contains(word)))
    };
    let gains = (1..past.len()).filter(|&at| has_gained(&past[at - 1], &past[at..])).count();
    has_lost || has_gained(&now, &past) && gains < STEADY
}

/// The first line that each text has and the other lacks.
pub(super) fn first_difference<'a>(before: &'a str, after: &'a str) -> [Option<&'a str>; 2] {
    let only_in = |text: &'a str, other: &str| {
        let others = BTreeSet::from_iter(other.lines().map(str::trim));
        text.lines().map(str::trim).find(|line| !line.is_empty() && !others.contains(line))
    };
    [only_in(before, after), only_in(after, before)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn daily(day: u32, month: u32, rest: &str) -> String {
        format!(
            "insert into t select {rest} from s where day = '2026-{month:02}-{day:02}' and month = {month}"
        )
    }

    #[test]
    fn what_a_run_fills_in_is_no_change() {
        let past = Vec::from_iter((24..=31).rev().map(|day| daily(day, 3, "cents / 100")));
        assert!(!has_changed(&past, &daily(1, 4, "cents  /  100")));
        assert!(!has_changed(&past[..1], &daily(1, 4, "cents / 100")));
        assert!(has_changed(&past, &daily(1, 4, "cents / 1000")));
        assert!(has_changed(&past, &daily(1, 4, "distinct cents / 100")));
    }

    #[test]
    fn steady_code_changes_by_any_word() {
        let past = vec!["select a, b from s where n > 5".to_owned(); 3];
        assert!(has_changed(&past, "select a, b from s where n > 6"));
        assert!(has_changed(&past, "select b, a from s where n > 5"));
        assert!(!has_changed(&past, "select a,b\nfrom s where n > 5"));
    }
}
