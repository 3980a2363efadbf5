//! The route for agents.

use std::sync::Arc;

use axum::Router;
use axum::middleware::from_fn_with_state;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};

use super::access;
use super::operations::MAX_ANSWER;
use super::service::Service;
use crate::api::operations::{Call, Operation, Printed, Printing};
use crate::api::parameters::Keywords;
use crate::mcp::{Handler, MAX_RESULTS, Source};

/// The most bytes in a request, which has only a question's arguments.
const MAX_REQUEST: usize = 1 << 20;

pub fn routes(service: &Arc<Service>) -> Router<Arc<Service>> {
    // It keeps nothing for a client, and `access` checks the host as for every route.
    let settings = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_REQUEST)
        .disable_allowed_hosts();
    let source = service.clone();
    let sessions = Arc::new(NeverSessionManager::default());
    Router::new()
        .route_service(
            "/mcp",
            StreamableHttpService::new(move || Ok(Handler(source.clone())), sessions, settings),
        )
        .route_layer(from_fn_with_state(service.clone(), access::check_reader))
}

impl Source for Arc<Service> {
    async fn ask(&self, operation: &'static Operation, keywords: Keywords) -> Result<Printed, String> {
        let printed = Service::ask(self, move |store, context| {
            let printing = &Printing { limit: Some(MAX_ANSWER), ..Printing::default() };
            // The server's own cap bounds what it sends, and a tool's reply is short whatever it counts.
            let context = &context.clone().max_results(MAX_RESULTS);
            Ok(operation.run(Call {
                keywords,
                inputs: Vec::new(),
                printing,
                context,
                store,
                snapshot: None,
            })?)
        });
        printed.await.map_err(|refusal| refusal.message)
    }
}
