//! From statements to the columns of real tables.
//!
//! Every query becomes a [`Relation`]: columns that each hold the set of table columns that they come from. A
//! CTE is worked out once, and a name that reads it takes that set as it is, so no path is ever walked again.
//!
//! ```text
//! WITH paid AS (SELECT id, net + tax AS total FROM orders WHERE status = 'paid')
//!     paid: id {orders.id}, total {orders.net, orders.tax}; rows {orders.status}
//! SELECT sum(total) AS revenue FROM paid
//!     revenue {orders.net, orders.tax}; rows {orders.status}
//! ```
//!
//! A table whose columns are not all known leaves its relation *open*. A name that no known column has is taken
//! from the one open table in reach. If there are several, the name gets a doubt and no edge.

mod catalog;
mod change;
mod combine;
mod define;
mod expr;
mod files;
mod fit;
mod flow;
mod from;
mod function;
mod ids;
mod inherit;
mod inputs;
mod insert;
mod lookup;
mod names;
mod passing;
mod pipe;
mod query;
mod relation;
mod reshape;
mod routines;
mod scope;
mod search_path;
mod select;
mod table_function;
mod transactions;
mod variables;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use sqlparser::ast::{Ident, Query};
use sqlparser::tokenizer::Location;

use self::catalog::Catalog;
use self::ids::TableId;
use self::inputs::How;
use self::names::{Key, Name, Names};
use self::routines::{BeforeRoutine, Frame};
use self::scope::Scope;
use self::variables::Variable;

pub(super) use self::table_function::gives_rows;
use super::parse::{self, Statement};
use super::{
    Attachment, Binding, Change, Dialect, Doubt, DoubtKind, Effect, Fill, Flow, Lineage, Lookup, Role,
    Savepoints, Settings, Temporary, Unseen, budget,
};
use crate::facets::{Routine, RoutineKind};

/// The most doubts of one kind that are kept.
const MAX_DOUBTS: usize = 1000;

pub(super) struct Resolver<'a> {
    settings: &'a Settings,
    dialect: Dialect,
    names: Names,
    catalog: Catalog<'a>,
    variables: HashMap<Key, Variable>,
    /// Each with its target, if that is a temporary table.
    flows: Vec<(Flow, Option<TableId>)>,
    /// Each with the number of flows so far, the last of which says whether its statement ran.
    ties: Vec<(Attachment<Arc<str>>, usize)>,
    doubts: BTreeSet<Doubt>,
    /// The names that might have been of several open tables.
    ambiguous: HashSet<(TableId, Key)>,
    /// Whether the reserve of the budget is spent too.
    has_stopped: bool,
    current: Current,
    /// All that the lineage says beside its flows, uses and doubts.
    script: Lineage,
    /// How many flows there were when the last transaction began or ended.
    committed: usize,
    /// How many have been read.
    statements: usize,
    is_in_branch: bool,
    /// The temporary tables that were written with a doubt, and what was read unseen into them.
    doubted: HashMap<TableId, Unseen>,
    /// Those that have surely lost all of their rows.
    emptied: HashSet<TableId>,
    /// How each temporary table was made, which counts if it is given a lasting name.
    scratch_effects: HashMap<TableId, (Effect, Option<Binding>)>,
    /// What has been read unseen into variables.
    unseen_aside: Unseen,
    /// The last statement that takes away each table which it [sees through](Settings::sees_through_leavers).
    leavings: HashMap<Arc<str>, usize>,
    /// What each view that it has defined names, in order.
    views: HashMap<TableId, Vec<TableId>>,
    savepoints: Savepoints,
    /// The files that the rows of the next query go to.
    destination: Option<(String, Fill)>,
    /// By the last part of their names.
    routines: HashMap<String, Vec<Rc<Routine>>>,
    /// Those whose bodies are being read, the outermost first.
    called: Vec<Rc<Routine>>,
    frame: Frame,
    /// Only within a definition.
    before_routine: Option<BeforeRoutine>,
}

/// What is known of the statement in hand.
struct Current {
    place: Location,
    /// The tables that it reads by name, and the lasting ones that those come down to.
    named: Vec<TableId>,
    reads: Vec<TableId>,
    has_doubt: bool,
    /// Those of the next write.
    fill: Fill,
    binding: Option<Binding>,
    unseen: Unseen,
    is_in_procedure: bool,
    is_narrowed: bool,
    /// See [`Flow::is_of_shape`].
    is_of_shape: bool,
    /// How many named windows the expression in hand lies within.
    windows: usize,
    /// Stands for the columns that the expression in hand has read. Outside any, for those that decide rows.
    digest: u64,
}

impl Current {
    fn at(place: Location) -> Self {
        Self {
            place,
            named: Vec::new(),
            reads: Vec::new(),
            fill: Fill::default(),
            binding: None,
            unseen: Unseen::Nothing,
            has_doubt: false,
            is_in_procedure: false,
            is_narrowed: false,
            is_of_shape: false,
            windows: 0,
            digest: 0,
        }
    }
}

impl<'a> Resolver<'a> {
    pub fn new(settings: &'a Settings, lookup: Lookup<'a>) -> Self {
        let mut resolver = Self {
            settings,
            dialect: settings.dialect,
            names: Names::new(settings.dialect),
            catalog: Catalog::new(settings, lookup),
            variables: HashMap::default(),
            flows: Vec::new(),
            ties: Vec::new(),
            doubts: BTreeSet::new(),
            ambiguous: HashSet::default(),

            has_stopped: false,
            current: Current::at(Location::empty()),
            script: Lineage::default(),
            committed: 0,
            statements: 0,
            is_in_branch: false,
            doubted: HashMap::default(),
            emptied: HashSet::default(),
            scratch_effects: HashMap::default(),
            unseen_aside: Unseen::Nothing,
            leavings: HashMap::default(),
            views: HashMap::default(),
            savepoints: Savepoints::default(),
            destination: None,
            routines: HashMap::default(),
            called: Vec::new(),
            frame: Frame::default(),
            before_routine: None,
        };
        settings.routines.iter().for_each(|it| resolver.know_routine(it.clone()));
        resolver
    }

    pub fn read(&mut self, text: &str) {
        let dialect = self.dialect;
        let settings = self.settings;
        for earlier in &settings.earlier {
            self.catalog.use_defaults([&earlier.database, &earlier.schema]);
            parse::statements(&earlier.query, dialect, &mut |place, statement| {
                self.statement(place, statement)
            });
        }
        if !settings.earlier.is_empty() {
            self.catalog.use_defaults([&settings.database, &settings.schema]);
            self.forget_earlier();
        }
        self.begin_search_path();
        parse::statements(text, dialect, &mut |place, statement| self.statement(place, statement));
        self.end_routine();
    }

    /// Keeps only what they have left in the session. What could not be seen of them may be in any temporary table.
    fn forget_earlier(&mut self) {
        if self.script.unseen.is_some() {
            self.doubted.extend(self.catalog.temporary_tables().map(|it| (it, Unseen::Anything)));
        }
        let Lineage { calls, folders, prefixes, .. } = std::mem::take(&mut self.script);
        self.script = Lineage { calls, folders, prefixes, ..Lineage::default() };
        self.forget_flows();
        self.emptied.clear();
        self.doubts.retain(|it| it.kind == DoubtKind::Columns);
        self.catalog.forget_reads();
    }

    fn forget_flows(&mut self) {
        self.flows.clear();
        self.ties.clear();
        self.committed = 0;
        self.savepoints = Savepoints::default();
        self.is_in_branch = false;
    }

    pub fn statement(&mut self, place: Location, statement: Statement) {
        if budget::is_spent() {
            return self.give_up(place);
        }
        self.current = Current::at(place);
        self.statements += 1;
        // The statement that was thrown away may have left any table half made.
        self.current.has_doubt = budget::has_run_out();
        let flows = self.flows.len();
        match statement {
            Statement::Query { query, is_in_procedure, is_narrowed } => {
                self.current.is_narrowed = is_narrowed;
                self.current.is_in_procedure = is_in_procedure;
                self.top_query(&query);
            }
            Statement::Aside { query, variable } => self.aside(&query, variable.as_ref()),
            Statement::Skimmed { reads, target } => self.skimmed(&reads, target.as_ref()),
            Statement::Declare(variable) => _ = self.variable(&variable),
            Statement::Parameter(name) => *self.variable(&name) = self.frame.arguments.copy(),
            Statement::Handler => {
                self.flows.iter_mut().skip(self.frame.first_flow).for_each(|(flow, _)| flow.has_run = false)
            }
            Statement::Gap => self.script.reads_unnamed = true,
            Statement::Routine { name, signature, text, is_temporary } => {
                self.begin_routine(&name, signature, text, is_temporary)
            }
            Statement::EndOfRoutine => self.end_routine(),
            Statement::Returns(columns) => _ = self.frame.returned.as_mut().map(|it| it.columns = columns),
            Statement::Call(name, variables) => self.call_procedure(&name, &variables),
            Statement::Evaluate(name) => self.evaluate(&name),
            Statement::Fetch { cursor, variable } => {
                let cursor = self.variable_key(&cursor);
                self.variables.entry(cursor).or_default();
                let rows = self.read_variable(cursor).unwrap_or_default();
                self.assign(&variable, &rows);
            }
            Statement::Create(definition) => self.create(&definition),
            Statement::Touch(name, fill) => self.touch(&name, Effect::Change, fill),
            Statement::TruncateOnly(name) => {
                let fill = self.fill_without_children(&name);
                self.touch(&name, Effect::Change, fill)
            }
            Statement::Load(load) => self.load(&load),
            Statement::ToFiles(location, fill) => {
                self.script.exports = true;
                self.destination = location.map(|it| (it, fill));
            }
            Statement::Stage { name, url } => self.define_stage(&name, &url),
            Statement::Locate { table, file, is_of_partition } => {
                self.move_files(&table, file, is_of_partition)
            }
            Statement::DropSynonym(name) => {
                self.forget_meaning(&name, RoutineKind::Synonym);
                self.drop_table(&name);
            }
            Statement::Inherit { child, parent } => self.inherit(&child, &parent),
            Statement::Disinherit { child, parent } => self.disinherit(&child, &parent),
            Statement::Discard => self.script.discards_session = true,
            Statement::Synonym { name, table } => self.define_synonym(&name, &table),
            Statement::MoveAll { level, pairs, is_sure } => self.move_all(level, &pairs, is_sure),
            Statement::AddGenerated { table, column, value } => self.add_generated(&table, &column, &value),
            Statement::Transaction(step) => self.transaction(step),
            Statement::TimeTravel => self.script.reads_the_past = true,
            Statement::Branch => self.is_in_branch = true,
            Statement::Drop(name) => self.drop_table(&name),
            Statement::Export(name) => self.export(&name),
            Statement::Move { from, to } => self.copy_rows(&from, &to, Fill::Changes),
            Statement::Rename { from, to, fill } => self.rename(&from, &to, fill),
            Statement::Swap(first, second) => self.swap(&first, &second),
            Statement::AlterColumn { table, from, to } => {
                self.alter_column(&table, from.as_ref(), to.as_ref())
            }
            Statement::Use { level, name } => self.catalog.use_(level, &name, &mut self.script.scope),
            Statement::SearchPath { schema, is_local } => self.set_search_path(schema, is_local),
            Statement::Unreadable(reason) => self.doubt_at(place, DoubtKind::Tables, reason),
            Statement::Unknown(text) => self.unknown(text),
        }
        if budget::is_spent() {
            self.flows.truncate(flows);
            self.give_up(place);
        }
    }

    /// Says that the budget is spent. The first time, the reserve takes its place.
    fn give_up(&mut self, place: Location) {
        if self.has_stopped {
            return;
        }
        budget::draw_on_reserve();
        self.has_stopped = budget::is_spent();
        let text = match self.has_stopped {
            true => "this statement and those after it were not read, as the script is too complex; split it",
            false => {
                "only the tables of this statement and those after it were read, as their columns are too many or their clauses too complex; split the script"
            }
        };
        let doubt =
            Doubt { line: place.line, column: place.column, kind: DoubtKind::Tables, text: text.into() };
        if self.has_stopped {
            self.script.unseen.get_or_insert_with(|| doubt.clone());
        }
        self.doubts.insert(doubt);
    }

    /// Starts again, keeping what was learnt of tables, if that settles a name that was ambiguous or shows that one leaves.
    pub fn restart_with_evidence(&mut self) -> bool {
        let helps = self.ambiguous.iter().any(|&(table, key)| self.catalog.has_column(table, key));
        let leavings = self.filled_leavers();
        if !helps && leavings.is_empty() || budget::has_run_out() {
            return false;
        }
        (self.leavings, self.statements) = (leavings, 0);
        self.views.clear();
        self.catalog.restart(self.settings);
        self.forget_flows();
        self.script = Lineage::default();
        self.variables.clear();
        self.doubts.clear();
        self.ambiguous.clear();
        self.doubted.clear();
        self.unseen_aside = Unseen::Nothing;
        self.before_routine = None;
        self.routines.clear();
        self.settings.routines.iter().for_each(|it| self.know_routine(it.clone()));
        true
    }

    pub fn finish(self) -> Lineage {
        let ties = self.final_ties();
        let left = |id| {
            let own = self.flows.iter().filter(|it| it.1 == Some(id));
            let change = own.map(|(flow, _)| match flow.effect {
                Effect::CreateTemporary if flow.fill != Fill::IfAbsent && flow.has_run => Change::Made,
                Effect::Change if self.emptied.contains(&id) => Change::Emptied,
                Effect::Change => Change::Filled,
                _ => Change::Altered,
            });
            let temporary = Temporary {
                sources: self.catalog.sources(id),
                behind: self.behind(id).into_iter().map(|it| self.catalog.name(it)).collect(),
                change: change.max(),
                is_read: self.catalog.was_read(id),
            };
            (self.catalog.name(id), temporary)
        };
        // A table variable does not outlast its batch.
        let tables = self.catalog.temporary_tables().filter(|&it| !self.catalog.name(it).contains('@'));
        let temporary = budget::metered(tables, self.flows.len()).map(left).collect();
        let is_result = |table| !self.settings.hides_temporary && !self.catalog.was_read(table);
        let is_shown = |temporary: &Option<TableId>| temporary.is_none_or(is_result);
        let flows = self.flows.into_iter().filter(|(_, temporary)| is_shown(temporary));
        let mut uses = self.catalog.used_columns(&self.names);
        uses.extend(self.ambiguous.iter().map(|&(table, key)| super::Column {
            table: self.catalog.name(table),
            name: self.names.text(key.into()),
        }));
        Lineage {
            flows: flows.map(|(flow, _)| flow).collect(),
            ties,
            uses,
            temporary,
            fills_variables: self.variables.values().any(|it| !it.reads.is_empty()),
            named: self.catalog.names().collect(),
            doubts: self.doubts.into_iter().collect(),
            ..self.script
        }
    }

    fn aside(&mut self, query: &Query, variable: Option<&Ident>) {
        let relation = self.query(query, &Scope::default());
        if self.export_rows(&relation) {
            return;
        }
        let inputs = self.whole_row(&relation, How::of(Role::Identity)).union(&relation.rows);
        match (variable, &mut self.frame.returned) {
            (Some(variable), _) => self.assign(variable, &inputs),
            (None, Some(returned)) => returned.results.push(relation),
            (None, None) => {}
        }
        self.read_only();
    }

    fn depend_on(&mut self, column: &relation::Column) {
        self.current.digest = relation::chained(self.current.digest, column.digest);
    }

    /// Notes that some column's lineage is short, at a name or else at the statement.
    fn doubt(&mut self, name: Option<&Ident>, text: String) {
        let place = name.map(|it| it.span.start).filter(|it| it.line > 0);
        self.doubt_at(place.unwrap_or(self.current.place), DoubtKind::Columns, text);
    }

    /// Notes that the statement may read and write anything.
    fn unknown(&mut self, text: String) {
        let Location { line, column } = self.current.place;
        self.doubt_at(self.current.place, DoubtKind::Tables, text.clone());
        self.script.unseen.get_or_insert(Doubt { line, column, kind: DoubtKind::Tables, text });
    }

    fn doubt_at(&mut self, place: Location, kind: DoubtKind, text: String) {
        self.current.has_doubt = true;
        if kind == DoubtKind::Tables {
            self.current.unseen = Unseen::Anything;
        }
        if budget::affords(budget::of_text(&text))
            && self.doubts.len() < MAX_DOUBTS * if kind == DoubtKind::Tables { 2 } else { 1 }
        {
            self.doubts.insert(Doubt { line: place.line, column: place.column, kind, text });
        }
    }

    fn name(&mut self, ident: &Ident) -> Name {
        self.names.ident(ident)
    }
}
