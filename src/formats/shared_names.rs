//! The names by which one event's edges rest on other events. `lineagedb.spark` keeps those together.

use crate::facets::{READ_AS_FOLDER, RoutineKind, SchemaMoves};
use crate::model::{Event, Kind, NodeRef};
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
        for input in &event.inputs {
            let is_whole =
                input.node.name().ends_with('*') || input.facets.iter().any(|it| it.name() == READ_AS_FOLDER);
            names.gives.extend(is_whole.then(|| place_of(input.node.as_ref()).trim_end_matches('*').into()));
        }
        for routine in &reading.routines {
            names.gives.push(routine.word().into());
            let location = location_in_sql(&routine.sql.query).filter(|_| routine.kind == RoutineKind::Stage);
            names.gives.extend(location.and_then(|it| at_location(&it)).map(|it| place_of(it.as_ref())));
        }
        for SchemaMoves { namespace, moves } in
            event.facets().iter().chain(&reading.schema_moves).filter_map(SchemaMoves::of)
        {
            let schemas = moves.iter().flat_map(|(from, to)| [from, to]);
            names.gives.extend(schemas.map(|it| place_of(NodeRef::new(Kind::Dataset, &namespace, it))));
        }
        names
    }
}
