//! lineagedb's side of `parsers.py`. Given `--requests FILE`, with a `SqlRequest` on each line, it prints the
//! seconds that each took. Otherwise it does nothing.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;
use std::{env, fs};

use lineagedb::api::SqlRequest;

fn main() -> Result<(), Box<dyn Error>> {
    let Some(path) = env::args().skip_while(|it| it != "--requests").nth(1) else { return Ok(()) };
    // As sqlglot does, it first reads a text that is not timed.
    black_box(SqlRequest::new("select p from a").run());
    for line in fs::read_to_string(path)?.lines() {
        let (request, start) = (serde_json::from_str::<SqlRequest>(line)?, Instant::now());
        black_box(request.run());
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
