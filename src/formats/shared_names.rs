//! The names by which one event's edges rest on other events. `lineagedb.spark` keeps those together.

use crate::facets::{READ_AS_FOLDER, RoutineKind, SchemaMoves};
use crate::model::Event;
use crate::naming::{at_location, location_in_sql, place_of};
use crate::sql::Supplier;

/// Each is a word, for a routine, or else the place of a dataset or the start of such.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct SharedNames {
    /// The routines that it defines, and the wildcards, folders and schemas whose datasets it takes.
    pub gives: Vec<String>,
    /// The routines that it calls, and its datasets.
    pub uses: Vec<String>,
}

impl SharedNames {
    pub fn of(event: &Event) -> Self {
        let reading = Supplier::default().supply(event).unwrap_or_default();
        let event = reading.completed(event);
        let mut names = Self { uses: reading.calls.iter().cloned().collect(), ..Self::default() };
        names.uses.extend(
            event
                .inputs
                .iter()
                .chain(&event.outputs)
                .flat_map(|it| it.names())
                .map(|it| place_of(it.as_ref())),
        );
        let start = |node: &crate::model::Node| {
            place_of(node.as_ref()).split('*').next().unwrap_or_default().to_owned()
        };
        for input in &event.inputs {
            let is_whole =
                input.node.name().ends_with('*') || input.facets.iter().any(|it| it.name() == READ_AS_FOLDER);
            names.gives.extend(is_whole.then(|| start(&input.node)));
        }
        names
            .gives
            .extend(event.outputs.iter().filter(|it| it.node.name().contains('*')).map(|it| start(&it.node)));
        for routine in &reading.routines {
            names.gives.push(routine.word().into());
            if routine.kind == RoutineKind::Stage {
                let files = location_in_sql(&routine.sql.query).and_then(|it| at_location(&it));
                names.gives.extend(files.map(|it| place_of(it.as_ref())));
            }
        }
        for all in event.facets().iter().chain(&reading.schema_moves).filter_map(SchemaMoves::of) {
            let schemas = all.moves.iter().flat_map(|it| it.from.iter().chain([&it.to]));
            names.gives.extend(schemas.map(|it| all.place(it)));
        }
        names
    }
}
