//! `why`, on seeded pipelines and on small stories.
//!
//! `WHY_SEEDS=5000..7000 cargo test --release --test library why::seeded -- --nocapture` tries others, and prints the counts.

mod pipeline;
mod seeded;
mod stories;
