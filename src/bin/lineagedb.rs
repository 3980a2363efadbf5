//! The `lineagedb` command.

use std::process::ExitCode;

/// It uses huge pages, which suit a traversal's scattered reads, and frees cheaply across threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    lineagedb::cli::run(std::env::args_os()).into()
}
