//! The answers of this folder as text and as CSV.

mod doctor;
mod overview;
mod show;

pub use doctor::Prescription;
