//! `bench`.

use std::io::{self, Write};

use crate::api::print::{Csv, Report, text};
use crate::api::{BenchAnswer, Reply};

fn latencies(answer: &BenchAnswer) -> impl Iterator<Item = [String; 6]> {
    let header = ["class", "queries", "wrong", "mean_us", "p50_us", "p99_us"].map(String::from);
    [header].into_iter().chain(answer.classes.iter().map(|it| {
        let [mean, p50, p99] = [it.mean_us, it.p50_us, it.p99_us].map(|micros| format!("{micros:.2}"));
        [it.class.clone(), it.queries.to_string(), it.wrong.to_string(), mean, p50, p99]
    }))
}

impl Report for Reply<BenchAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        text::table(out, latencies(self))
    }

    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        latencies(self).try_for_each(|row| out.row(row))
    }
}
