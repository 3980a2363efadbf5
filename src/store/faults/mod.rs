//! Stores on a disk that fails.
//!
//! By default each test takes a seeded sample of its cases. `LINEAGEDB_FAULTS=full cargo test --lib faults`
//! takes many more, with every I/O step among them, and prints the counts.

mod crash;
mod damage;
mod disk;
mod invariants;
mod io_errors;
mod journal;
mod power_loss;
mod tally;
mod upgrade;
mod work;
