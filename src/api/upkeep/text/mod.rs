//! The answers of this folder as text and as CSV.

mod annotate;
mod compact;
mod fold;
pub mod naming;
mod overrides;
mod removal;
mod wait;

use crate::api::{NoteCode, Reply};

fn is_dry_run<T>(reply: &Reply<T>) -> bool {
    reply.notes.iter().any(|it| it.code == NoteCode::DryRun)
}
