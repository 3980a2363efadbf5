//! Runs the `console` blocks of the README and the docs, each page on the retail example.
//!
//! What follows a `$` line is its standard output; `…` stands for any text within a line, and alone
//! on a line for any lines. A command must exit with 1 if the page shows its `error:`, and otherwise with 0.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::sandbox::{BINARY, Sandbox};

/// A column is as wide as its widest cell, and the width of the present time varies.
fn squeeze(line: &str) -> String {
    line.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn line_matches(expected: &str, line: &str) -> bool {
    match expected.split_once('…') {
        None => expected == line,
        Some((start, rest)) => line.strip_prefix(start).is_some_and(|line| {
            (0..=line.len()).filter_map(|at| line.get(at..)).any(|tail| line_matches(rest, tail))
        }),
    }
}

fn matches(expected: &[&str], lines: &[&str]) -> bool {
    match (expected, lines) {
        (["…", rest @ ..], _) => (0..=lines.len()).any(|at| matches(rest, &lines[at..])),
        ([first, rest @ ..], [line, others @ ..]) => {
            line_matches(&squeeze(first), &squeeze(line)) && matches(rest, others)
        }
        _ => expected.is_empty() && lines.is_empty(),
    }
}

fn with_retail() -> Sandbox {
    let sandbox = Sandbox::beside_examples();
    sandbox.ok("ingest examples/retail");
    sandbox
}

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Runs a page's commands in `folder`, and returns how many there were.
fn play(page: &Path, folder: &Path) -> usize {
    let path =
        format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
    let text = std::fs::read_to_string(page).unwrap();
    let blocks = text.split("```console").skip(1).filter_map(|rest| rest.split("```").next());
    let steps = Vec::from_iter(blocks.flat_map(|block| block.split("\n$ ").skip(1)));
    for step in &steps {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &command.replace("cargo run -q --", "lineagedb")]).current_dir(folder);
        let done = shell.env("PATH", &path).env_remove("LINEAGEDB").output().unwrap();
        let (out, err) = (String::from_utf8_lossy(&done.stdout), String::from_utf8_lossy(&done.stderr));
        let (expected, lines): (Vec<_>, Vec<_>) =
            (expected.trim_end().lines().collect(), out.lines().collect());
        let status = i32::from(expected.iter().any(|line| line.starts_with("error:")));
        let is_right = done.status.code() == Some(status) && matches(&expected, &lines);
        assert!(is_right, "{}\n$ {command}\n{out}{err}{}", page.display(), done.status);
    }
    steps.len()
}

fn pages() -> impl Iterator<Item = PathBuf> {
    let files = Path::new(ROOT).join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    files
        .filter(|page| page.extension().is_some_and(|it| it == "md"))
        .chain([Path::new(ROOT).join("README.md")])
}

#[test]
fn commands_print_what_the_pages_show() {
    let pages = pages().filter(|page| !page.ends_with("start.md"));
    assert!(pages.map(|page| play(&page, &with_retail().path(""))).sum::<usize>() > 0);
}

#[test]
#[ignore = "needs dbt and the Python package on the PATH; `.ci/outside` runs it"]
fn the_first_walk_goes_as_its_page_says() {
    let (root, sandbox) = (Path::new(ROOT), Sandbox::new());
    let copy = Command::new("cp").arg("-r").args([root.join("examples/cafe"), sandbox.path("cafe")]).status();
    assert!(copy.unwrap().success() && play(&root.join("docs/start.md"), &sandbox.path("cafe")) > 0);
}

#[test]
fn links_lead_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|it: char| !it.is_alphanumeric() && !"-_".contains(it), "")
    };
    let others = ["CHANGELOG.md", "benches/README.md", "tests/README.md"].map(|it| Path::new(ROOT).join(it));
    for page in pages().chain(others) {
        let text = std::fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let text = std::fs::read_to_string(&target).unwrap_or_default();
            let has_heading = || text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(target.exists() && (heading.is_empty() || has_heading()), "{}: {link}", page.display());
        }
    }
}

#[test]
fn the_readmes_table_of_uses_runs() {
    let sandbox = with_retail();
    let uses = include_str!("../../README.md").split("| `lineagedb ").skip(1);
    let outputs = Vec::from_iter(uses.map(|rest| sandbox.ok(rest.split('`').next().unwrap())));
    assert!(outputs.len() > 3 && outputs.iter().all(|out| !out.is_empty()), "{outputs:?}");
}
