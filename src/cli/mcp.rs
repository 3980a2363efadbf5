//! `mcp`.

use std::time::Duration;

use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::failure::{Failure, Outcome};
use super::session::{Session, parse_seconds};
use crate::api::Context;
use crate::api::operations::{Operation, Printed, Printing};
use crate::api::parameters::Keywords;
use crate::mcp::{Handler, MAX_RESULTS, Source};
use crate::{Cancel, Time};

/// Offers the questions to an agent, by the Model Context Protocol on standard input and output.
#[derive(clap::Args)]
pub struct Flags {
    /// How long a question of a file may take
    #[arg(long, default_value = "30", value_name = "SECONDS", value_parser = parse_seconds)]
    deadline: Duration,
}

impl Flags {
    pub fn run(self, session: &Session) -> Outcome {
        let failed = |cause: &dyn std::fmt::Display| Failure::Failed(format!("cannot serve MCP: {cause}"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| failed(&cause))?;
        let handler = Handler(Commands { session: session.clone(), deadline: self.deadline });
        let outcome = runtime.block_on(async {
            match handler.serve(rmcp::transport::stdio()).await {
                Ok(running) => running.waiting().await.map(drop).map_err(|cause| failed(&cause)),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(cause) => Err(failed(&cause)),
            }
        });
        // A read of standard input cannot be interrupted.
        runtime.shutdown_background();
        outcome
    }
}

/// Asks each question as its command would, so the store is open only meanwhile.
struct Commands {
    session: Session,
    deadline: Duration,
}

impl Source for Commands {
    async fn ask(&self, operation: &'static Operation, keywords: Keywords) -> Result<Printed, String> {
        let mut session = self.session.clone();
        session.context =
            Context::new(Time::now()).cancel_on(&Cancel::after(self.deadline)).max_results(MAX_RESULTS);
        let asked = tokio::task::spawn_blocking(move || {
            let printed = session.printed(operation, keywords, Vec::new(), &Printing::default());
            printed.map_err(|failure| failure.explain().0.unwrap_or_default())
        });
        asked.await.map_err(|cause| cause.to_string())?
    }
}
