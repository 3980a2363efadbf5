//! The operations.

use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::requests::{CheckFiles, ExportFolder, IngestRequest, NamingFile, Show};
use super::{Access, Call, Format, Operation, Parameters, Printed, typed_request};
use crate::Result;
use crate::api::{self, Action, Question, Reply};
use crate::formats::Progress;
use crate::present::{Loaded, Prescription, Report, Tree, write_json};

pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    use Access::{Inspect, Local, Read, Write};
    let reach = |name, describe| Operation { describe, ..listing::<api::ReachRequest>(name) };
    vec![
        reach("downstream", || Parameters::of::<api::ReachRequest>(&[("direction", "downstream")])),
        reach("upstream", || Parameters::of::<api::ReachRequest>(&[("direction", "upstream")])),
        listing::<api::BetweenRequest>("between"),
        listing::<api::SelectRequest>("select"),
        question::<api::PathRequest>("path"),
        question::<api::DiffRequest>("diff"),
        question::<api::RunDiffRequest>("run-diff"),
        question::<api::HistoryRequest>("history"),
        question::<api::TopRequest>("top"),
        question::<api::LogRequest>("log"),
        operation::<Show, Reply<api::ShowAnswer>>("show", Read, show),
        question::<api::SearchRequest>("search"),
        question::<api::StatsRequest>("stats"),
        question::<api::RunsRequest>("runs"),
        question::<api::TraceRequest>("trace"),
        question::<api::TaintRequest>("taint"),
        Operation { run: doctor, ..question::<api::DoctorRequest>("doctor") },
        question::<api::NamingRequest>("naming"),
        question::<api::OverridesRequest>("overrides"),
        question::<api::RetentionRequest>("retention"),
        Operation { access: Inspect, ..action::<api::WaitRequest>("wait") },
        operation::<CheckFiles, Reply<api::CheckAnswer>>("check", Inspect, |call| {
            let verdict =
                typed_request::<CheckFiles>(call.request)?.judge(call.inputs, call.store, call.context)?;
            call.printing.print(&verdict, &verdict.notes)
        }),
        operation::<IngestRequest, Progress>("ingest", Write, ingest),
        action::<NamingFile>("set-naming"),
        action::<api::LinkRequest>("link"),
        action::<api::UnlinkRequest>("unlink"),
        action::<api::RetireRequest>("retire"),
        action::<api::AliasRequest>("alias"),
        action::<api::SplitRequest>("split"),
        action::<api::CleanRequest>("clean"),
        action::<api::RevokeRequest>("revoke"),
        action::<api::UnloadRequest>("unload"),
        action::<api::ClearRetentionRequest>("clear-retention"),
        operation::<api::CompactRequest, Reply<api::CompactAnswer>>("compact", Write, |call| {
            let reply =
                typed_request::<api::CompactRequest>(call.request)?.run(call.store, call.context, |_| ())?;
            call.printing.print(&reply, &reply.notes)
        }),
        Operation { access: Local, ..question::<ExportFolder>("export") },
        Operation { access: Local, ..action::<api::BackupRequest>("backup") },
        operation::<api::VerifyRequest, Reply<api::VerifyAnswer>>("verify", Local, |call| {
            call.printing.print(&typed_request::<api::VerifyRequest>(call.request)?.run()?, &[])
        }),
    ]
});

fn operation<Request: JsonSchema, Answer: JsonSchema>(
    name: &'static str,
    access: Access,
    run: fn(Call<'_>) -> Result<Printed>,
) -> Operation {
    let (describe, reply) = (|| Parameters::of::<Request>(&[]), SchemaGenerator::subschema_for::<Answer>);
    Operation { name, access, reply, run, describe, parameters: OnceLock::new() }
}

fn question<Q: Question<Answer: JsonSchema> + DeserializeOwned + JsonSchema>(name: &'static str) -> Operation
where
    Reply<Q::Answer>: Report,
{
    operation::<Q, Reply<Q::Answer>>(name, Access::Read, |mut call| {
        let request: Q = typed_request(call.request.take())?;
        let reply = call.ask(&request)?;
        call.printing.print(&reply, &reply.notes)
    })
}

fn action<A: Action<Answer: JsonSchema> + DeserializeOwned + JsonSchema>(name: &'static str) -> Operation
where
    Reply<A::Answer>: Report,
{
    operation::<A, Reply<A::Answer>>(name, Access::Write, |call| {
        let reply = typed_request::<A>(call.request)?.perform(call.store, call.context)?;
        call.printing.print(&reply, &reply.notes)
    })
}

/// A tree and a drawing need the edges.
fn listing<Q: Question<Answer = api::ListAnswer> + DeserializeOwned + JsonSchema>(
    name: &'static str,
) -> Operation {
    let run = |mut call: Call<'_>| {
        let (format, mut request) = (call.printing.format, call.request.take());
        let is_tree = call.printing.is_other_form && format == Format::Text;
        for (setting, _) in [("edges", is_tree || format.is_drawing()), ("dbt", format == Format::Dbt)]
            .into_iter()
            .filter(|it| it.1)
        {
            request[setting] = true.into();
        }
        let reply = call.ask(&typed_request::<Q>(request)?)?;
        if is_tree {
            call.printing.print(&Tree(&reply), &reply.notes)
        } else {
            call.printing.print(&reply, &reply.notes)
        }
    };
    operation::<Q, Reply<api::ListAnswer>>(name, Access::Read, run)
}

fn show(mut call: Call<'_>) -> Result<Printed> {
    let Show { request, facet } = typed_request(call.request.take())?;
    let reply = call.ask(&request)?;
    let Some(name) = facet else { return call.printing.print(&reply, &reply.notes) };
    let mut json = Vec::new();
    write_json(reply.facet(&name)?, &mut json).map_err(|cause| crate::Error::io("print the facet", cause))?;
    Ok(Printed { output: String::from_utf8_lossy(&json).into(), ..Printed::default() })
}

fn doctor(mut call: Call<'_>) -> Result<Printed> {
    let request: api::DoctorRequest = typed_request(call.request.take())?;
    let reply = call.ask(&request)?;
    match call.printing.is_other_form {
        true => call.printing.print(&Prescription(&reply), &reply.notes),
        false => call.printing.print(&reply, &reply.notes),
    }
}

fn ingest(call: Call<'_>) -> Result<Printed> {
    if call.inputs.is_empty() {
        return Err(crate::Error::bad_request("there is nothing to load; give some files"));
    }
    let began = Instant::now();
    let progress =
        typed_request::<IngestRequest>(call.request)?.load(call.store, call.context)?.run(call.inputs)?;
    let rejects = progress.rejects.iter().map(|it| format!("skipped: {it}"));
    let asides = rejects
        .chain(progress.notes.iter().map(|it| format!("note: {it}")))
        .map(|it| call.printing.with_flags(&it));
    let summary = Loaded { progress: &progress, store: &"the server's store", took: began.elapsed() };
    Ok(Printed {
        messages: asides.chain([summary.to_string()]).collect(),
        ..call.printing.print(&progress, &[])?
    })
}

impl Call<'_> {
    fn ask<Q: Question>(&self, request: &Q) -> Result<Reply<Q::Answer>> {
        match self.snapshot {
            Some(snapshot) => request.ask(snapshot, self.context),
            None => request.ask(&self.store.snapshot()?, self.context),
        }
    }
}
