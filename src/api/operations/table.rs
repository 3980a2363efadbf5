//! The operations, in the order in which the doors list them.

use std::sync::LazyLock;
use std::time::Instant;

use schemars::{JsonSchema, SchemaGenerator};

use super::operation::{Access, Call, Operation, OtherForm};
use crate::api::catalog::text::Prescription;
use crate::api::files::IngestRequest;
use crate::api::files::text::Loaded;
use crate::api::gate::GateRequest;
use crate::api::graph::text::Tree;
use crate::api::parameters::Request;
use crate::api::print::{Format, Printed, Report, write_json};
use crate::api::{self, Action, Question, Reply};
use crate::formats::Progress;
use crate::{Error, Result};

pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    use Access::{Inspect, Local, Read, Write};
    vec![
        operation::<IngestRequest, Progress>("ingest", Write, ingest),
        reach("downstream", "Lists what some nodes feed.", |call| go(call, "downstream")),
        reach("upstream", "Lists what feeds some nodes.", |call| go(call, "upstream")),
        question::<api::PathRequest>("path"),
        listing::<api::BetweenRequest>("between"),
        listing::<api::SelectRequest>("select"),
        question::<api::EdgesRequest>("edges"),
        question::<api::DiffRequest>("diff"),
        question::<api::RunDiffRequest>("run-diff"),
        question::<api::HistoryRequest>("history"),
        question::<api::TopRequest>("top"),
        question::<api::LogRequest>("log"),
        Operation { access: Inspect, ..action::<api::WaitRequest>("wait") },
        action::<api::FoldRequest>("fold"),
        operation::<api::ShowRequest, Reply<api::ShowAnswer>>("show", Read, show),
        question::<api::SearchRequest>("search"),
        question::<api::StatsRequest>("stats"),
        question::<api::RunsRequest>("runs"),
        question::<api::EventsRequest>("events"),
        question::<api::WhyRequest>("why"),
        question::<api::TraceRequest>("trace"),
        operation::<api::TaintRequest, Reply<api::TaintAnswer>>("taint", Read, taint),
        Operation {
            other_form: Some(RULES_ONLY),
            ..operation::<api::DoctorRequest, Reply<api::DoctorAnswer>>("doctor", Read, doctor)
        },
        question::<api::NamingRequest>("naming"),
        action::<api::SetNamingRequest>("set-naming"),
        action::<api::AnnotateRequest>("annotate"),
        question::<api::OverridesRequest>("overrides"),
        by_hand("link", "Adds an edge by hand.", |call| {
            perform(&api::LinkRequest(Request::read(&call.keywords)?), &call)
        }),
        by_hand(
            "unlink",
            "Hides an edge, whoever claims it, and the column edges that go along it.",
            |call| perform(&api::UnlinkRequest(Request::read(&call.keywords)?), &call),
        ),
        action::<api::RetireRequest>("retire"),
        action::<api::AliasRequest>("alias"),
        action::<api::SplitRequest>("split"),
        action::<api::CleanRequest>("clean"),
        action::<api::RevokeRequest>("revoke"),
        action::<api::UnloadRequest>("unload"),
        action::<api::EraseRequest>("erase"),
        operation::<api::CompactRequest, Reply<api::CompactAnswer>>("compact", Write, |call| {
            let reply = api::CompactRequest::read(&call.keywords)?.run(call.store, call.context, |_| ())?;
            call.printing.print(&reply, &reply.notes)
        }),
        question::<api::RetentionRequest>("retention"),
        action::<api::ClearRetentionRequest>("clear-retention"),
        operation::<api::VerifyRequest, Reply<api::VerifyAnswer>>("verify", Local, |call| {
            call.printing.print(&api::VerifyRequest::read(&call.keywords)?.run()?, &[])
        }),
        Operation { access: Local, ..action::<api::BackupRequest>("backup") },
        operation::<GateRequest, Reply<api::CheckAnswer>>("check", Inspect, |call| {
            let verdict = GateRequest::read(&call.keywords)?.judge(call.inputs, call.store, call.context)?;
            call.printing.print(&verdict, &verdict.notes)
        }),
        Operation { access: Local, ..question::<api::ExportRequest>("export") },
    ]
});

const TREE: OtherForm =
    OtherForm { flag: "tree", about: "Print a tree instead of a list.", excludes: "order" };
const RULES_ONLY: OtherForm = OtherForm {
    flag: "naming",
    about: "Print only a whole file of naming rules that mends what rules can.",
    excludes: "limit",
};

type Run = fn(Call<'_>) -> Result<Printed>;

/// # Errors
/// If there is no operation of that name.
pub fn named(name: &str) -> Result<&'static Operation> {
    let found = OPERATIONS.iter().find(|it| it.name == name);
    found.ok_or_else(|| Error::bad_request(format!("there is no operation {name:?}")))
}

fn operation<R: Request, Answer: JsonSchema>(name: &'static str, access: Access, run: Run) -> Operation {
    let reply = SchemaGenerator::subschema_for::<Answer>;
    Operation { name, access, parameters: R::parameters(), other_form: None, reply, run }
}

fn question<Q: Question<Answer: JsonSchema> + Request>(name: &'static str) -> Operation
where
    Reply<Q::Answer>: Report,
{
    operation::<Q, Reply<Q::Answer>>(name, Access::Read, |call| {
        let reply = ask(&Q::read(&call.keywords)?, &call)?;
        call.printing.print(&reply, &reply.notes)
    })
}

fn action<A: Action<Answer: JsonSchema> + Request>(name: &'static str) -> Operation
where
    Reply<A::Answer>: Report,
{
    operation::<A, Reply<A::Answer>>(name, Access::Write, |call| perform(&A::read(&call.keywords)?, &call))
}

/// A question whose answer is a set of nodes.
fn listing<Q: Question<Answer = api::ListAnswer> + Request>(name: &'static str) -> Operation {
    Operation {
        other_form: Some(TREE),
        ..operation::<Q, Reply<api::ListAnswer>>(name, Access::Read, list::<Q>)
    }
}

fn reach(name: &'static str, about: &'static str, run: Run) -> Operation {
    let mut parameters = api::ReachRequest::parameters().without(&["direction"]);
    parameters.about = about;
    Operation { parameters, run, ..listing::<api::ReachRequest>(name) }
}

fn by_hand(name: &'static str, about: &'static str, run: Run) -> Operation {
    let mut operation = operation::<api::EdgeOverride, Reply<api::OverridesAnswer>>(name, Access::Write, run);
    operation.parameters.about = about;
    operation
}

fn ask<Q: Question>(request: &Q, call: &Call<'_>) -> Result<Reply<Q::Answer>> {
    match call.snapshot {
        Some(snapshot) => request.ask(snapshot, call.context),
        None => request.ask(&call.store.latest()?, call.context),
    }
}

fn perform<A: Action>(request: &A, call: &Call<'_>) -> Result<Printed>
where
    Reply<A::Answer>: Report,
{
    let reply = request.perform(call.store, call.context)?;
    call.printing.print(&reply, &reply.notes)
}

fn go(mut call: Call<'_>, direction: &str) -> Result<Printed> {
    call.keywords.insert("direction".into(), direction.into());
    list::<api::ReachRequest>(call)
}

fn list<Q: Question<Answer = api::ListAnswer> + Request>(mut call: Call<'_>) -> Result<Printed> {
    let format = call.printing.format;
    let is_tree = call.printing.is_other_form && format == Format::Text;
    if is_tree || format.is_drawing() {
        call.keywords.insert("edges".into(), true.into());
    } else if format == Format::Dbt {
        call.keywords.insert("dbt".into(), true.into());
    }
    let reply = ask(&Q::read(&call.keywords)?, &call)?;
    let report: &dyn Report = if is_tree { &Tree(&reply) } else { &reply };
    call.printing.print(report, &reply.notes)
}

fn taint(mut call: Call<'_>) -> Result<Printed> {
    if call.printing.format == Format::Dbt {
        call.keywords.insert("dbt".into(), true.into());
    }
    let reply = ask(&api::TaintRequest::read(&call.keywords)?, &call)?;
    call.printing.print(&reply, &reply.notes)
}

fn show(call: Call<'_>) -> Result<Printed> {
    let request = api::ShowRequest::read(&call.keywords)?;
    let reply = ask(&request, &call)?;
    let Some(name) = request.facet else { return call.printing.print(&reply, &reply.notes) };
    let mut json = Vec::new();
    write_json(reply.facet(&name)?, &mut json).map_err(|cause| Error::io("print the facet", cause))?;
    Ok(Printed { output: String::from_utf8_lossy(&json).into(), ..Printed::default() })
}

fn doctor(call: Call<'_>) -> Result<Printed> {
    let reply = ask(&api::DoctorRequest::read(&call.keywords)?, &call)?;
    let report: &dyn Report = if call.printing.is_other_form { &Prescription(&reply) } else { &reply };
    call.printing.print(report, &reply.notes)
}

fn ingest(call: Call<'_>) -> Result<Printed> {
    if call.inputs.is_empty() {
        return Err(Error::bad_request("there is nothing to load; give some files"));
    }
    let began = Instant::now();
    let progress = IngestRequest::read(&call.keywords)?.load(call.store, call.context)?.run(call.inputs)?;
    let mut printed = call.printing.print(&progress, &[])?;
    let rejects = progress.rejects.iter().map(|it| format!("skipped: {it}"));
    let notes = progress.notes.iter().map(|it| format!("note: {it}"));
    printed.messages = rejects.chain(notes).map(|it| call.printing.with_flags(&it)).collect();
    let summary = Loaded { progress: &progress, store: &"the server's store", took: began.elapsed() };
    printed.messages.push(summary.to_string());
    Ok(printed)
}
