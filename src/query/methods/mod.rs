//! All that can be asked of a snapshot and of a view. Nothing imports these files.

mod snapshot;
mod view;
