//! How many cases to try, and what came of them.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;

use fastrand::Rng;

/// Tells a child process how many cases are done.
const SKIP: &str = "LINEAGEDB_FAULTS_SKIP";

/// What a case came to: an outcome that is allowed, or a fault of the store.
pub type Verdict<T = &'static str> = Result<T, String>;

pub fn is_full() -> bool {
    std::env::var("LINEAGEDB_FAULTS").is_ok_and(|value| value == "full")
}

/// All of the cases in a full run, and otherwise `quick` of them, in order.
pub fn sample<T>(cases: impl IntoIterator<Item = T>, quick: usize) -> Vec<T> {
    let mut cases = Vec::from_iter(cases.into_iter().enumerate());
    if !is_full() {
        Rng::with_seed(6).shuffle(&mut cases);
        cases.truncate(quick);
        cases.sort_by_key(|case| case.0);
    }
    cases.into_iter().map(|case| case.1).collect()
}

/// Goes on after a failure, so that one run shows them all.
#[derive(Default)]
pub struct Tally {
    outcomes: BTreeMap<String, usize>,
    /// In a child process: how many cases are still to be passed over.
    to_skip: Option<usize>,
    failures: BTreeMap<String, Vec<String>>,
}

impl Tally {
    pub fn case(&mut self, name: String, case: impl FnOnce() -> Verdict) {
        let run = || catch_unwind(AssertUnwindSafe(case)).unwrap_or_else(|_| Err("a panic got out".into()));
        match &mut self.to_skip {
            None => self.note(name, run()),
            Some(0) => {
                println!("\n@case {name}");
                match run() {
                    Ok(outcome) => println!("@ok {outcome}"),
                    Err(failure) => println!("@failed {failure}"),
                }
            }
            Some(left) => *left -= 1,
        }
    }

    fn note(&mut self, name: String, verdict: Verdict<&str>) {
        match verdict {
            Ok(outcome) => *self.outcomes.entry(outcome.into()).or_default() += 1,
            Err(failure) => self.failures.entry(failure).or_default().push(name),
        }
    }

    /// Runs the cases of the calling `test` in a child process, and goes on in another if one aborts.
    pub fn apart(test: &str, title: &str, cases: impl FnOnce(&mut Self)) {
        if let Ok(done) = std::env::var(SKIP) {
            return cases(&mut Self { to_skip: Some(done.parse().unwrap()), ..Self::default() });
        }
        let mut tally = Self::default();
        let mut done = 0;
        loop {
            let mut child = Command::new(std::env::current_exe().unwrap());
            let output = child.args([test, "--nocapture"]).env(SKIP, done.to_string()).output().unwrap();
            let (mut name, mut excuse) = (None, None);
            for line in String::from_utf8_lossy(&output.stdout).lines() {
                match line.split_once(' ') {
                    Some(("@case", case)) => (name, excuse, done) = (Some(case.to_owned()), None, done + 1),
                    Some(("@excuse", outcome)) => excuse = Some(outcome.to_owned()),
                    Some(("@ok", outcome)) => tally.note(name.take().unwrap(), Ok(outcome)),
                    Some(("@failed", failure)) => tally.note(name.take().unwrap(), Err(failure.into())),
                    _ => {}
                }
            }
            let Some(name) = name else {
                assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
                return tally.finish(title);
            };
            tally.note(name, excuse.as_deref().ok_or_else(|| format!("the process died, {}", output.status)));
        }
    }

    pub fn finish(self, title: &str) {
        let cases =
            self.outcomes.values().copied().chain(self.failures.values().map(Vec::len)).sum::<usize>();
        let mut report = format!("{title}: {cases} cases, {:?}\n", self.outcomes);
        for (failure, names) in &self.failures {
            let first = names[..names.len().min(12)].join("; ");
            writeln!(report, "  {} FAILED, {failure}: {first}", names.len()).unwrap();
        }
        if is_full() {
            // Past the harness, which hides the many panics that the store catches.
            std::io::stderr().write_all(report.as_bytes()).unwrap();
        }
        assert!(cases > 0 && self.failures.is_empty(), "{report}");
    }
}

/// Says what the case has come to if its process aborts from here on.
pub fn excuse(outcome: &str) {
    println!("@excuse {outcome}");
}

/// Turns an error into a failure that names what was being done.
pub fn during(action: &'static str) -> impl Fn(crate::Error) -> String {
    move |error| format!("{action}: {error:?}")
}

pub fn require(holds: bool, failure: &str) -> Verdict<()> {
    if holds { Ok(()) } else { Err(failure.into()) }
}
