//! Gives stored events the contexts that their SQL has now.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::again::Revision;
use crate::Result;
use crate::facets::SqlContext;
use crate::model::{Event, Node, NodeId, Time};
use crate::write::Writer;

/// The events that change, by their jobs and their times.
struct InContext(HashMap<(Node, Time), Vec<(Event, SqlContext)>>);

impl Revision for InContext {
    fn event(&mut self, event: &Event) -> Option<Event> {
        let alike = self.0.get(&(event.node().clone(), event.time))?;
        alike.iter().find(|it| it.0 == *event).map(|it| it.1.put_in(event).into_owned())
    }

    fn is_sweeping(&self) -> bool {
        false
    }
}

impl Writer {
    /// Takes each event with its job and its context.
    pub fn set_contexts(&mut self, events: Vec<(NodeId, Event, SqlContext)>) -> Result<()> {
        let mut revision = InContext(HashMap::default());
        let mut jobs = BTreeSet::new();
        for (job, event, context) in events {
            if *context.put_in(&event) != event {
                jobs.insert(job);
                revision.0.entry((event.node().clone(), event.time)).or_default().push((event, context));
            }
        }
        if jobs.is_empty() {
            Ok(())
        } else {
            self.derive_again(Some(&jobs), self.naming.clone(), &mut revision)
        }
    }
}
