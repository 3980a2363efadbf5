//! How two texts differ, as `diff -U1` prints it without its first header.

use std::io::{self, Write};
use std::ops::Range;

use imara_diff::{Algorithm, Diff, Hunk, InternedInput, Token};

use super::text;

/// The lines that are shown on each side of a change.
const CONTEXT: u32 = 1;

/// Writes the lines that differ under a heading, if any do.
pub fn write_difference(out: &mut dyn Write, heading: &str, before: &str, after: &str) -> io::Result<()> {
    let [before, after] = [before, after].map(|text| format!("{}\n", text.replace('\t', "    ").trim_end()));
    text::section(out, heading, difference(&before, &after).into_iter().map(|line| [line]))
}

fn difference(before: &str, after: &str) -> Vec<String> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let hunks = Vec::from_iter(diff.hunks());
    let marked = |mark: char, tokens: &[Token], part: Range<u32>| {
        let tokens = &tokens[part.start as usize..part.end as usize];
        Vec::from_iter(
            tokens.iter().map(|&it| format!("{mark}{}", input.interner[it].trim_end_matches(['\r', '\n']))),
        )
    };
    let mut lines = Vec::new();
    for group in hunks.chunk_by(|a, b| b.before.start - a.before.end <= 2 * CONTEXT) {
        let old = around(group, |hunk| &hunk.before, input.before.len());
        let new = around(group, |hunk| &hunk.after, input.after.len());
        if !lines.is_empty() {
            lines.push(format!("@@ -{} +{} @@", place(&old), place(&new)));
        }
        let mut done = old.start;
        for hunk in group {
            lines.extend(marked(' ', &input.before, done..hunk.before.start));
            lines.extend(marked('-', &input.before, hunk.before.clone()));
            lines.extend(marked('+', &input.after, hunk.after.clone()));
            done = hunk.before.end;
        }
        lines.extend(marked(' ', &input.before, done..old.end));
    }
    lines
}

/// The lines of one side that some hunks cover, with their context.
fn around(group: &[Hunk], side: fn(&Hunk) -> &Range<u32>, length: usize) -> Range<u32> {
    let start = side(&group[0]).start.saturating_sub(CONTEXT);
    let end = side(&group[group.len() - 1]).end + CONTEXT;
    start..end.min(length as u32)
}

fn place(lines: &Range<u32>) -> String {
    match lines.len() {
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

#[test]
fn near_changes_share_their_context_and_far_ones_get_a_header() {
    let lines = difference("a\nb\nc\nd\ne\nf\ng\nh\ni\n", "a\nb\nC\nd\nf\ng\nh\ni\nj\n");
    assert_eq!(lines, [" b", "-c", "+C", " d", "-e", " f", "@@ -9 +8,2 @@", " i", "+j"]);
}
