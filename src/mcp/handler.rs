//! Answers an agent's requests, on any transport.

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::excerpt::Selection;
use super::tools;
use crate::api::operations::{Operation, Printed};
use crate::api::parameters::Keywords;

/// The most that a tool's question lists, and so the greatest exact total.
pub const MAX_RESULTS: usize = 200_000;

/// Where the questions are asked.
pub trait Source: Send + Sync + 'static {
    /// The answer in JSON, or why there is none.
    fn ask(
        &self,
        operation: &'static Operation,
        keywords: Keywords,
    ) -> impl Future<Output = Result<Printed, String>> + Send;
}

pub struct Handler<S>(pub S);

impl<S: Source> Handler<S> {
    async fn reply(&self, operation: &'static Operation, mut arguments: Keywords) -> Result<String, String> {
        let selection = Selection::take(&mut arguments).map_err(|it| it.to_string())?;
        let mut keywords = operation.parameters.check(arguments).map_err(|it| it.to_string())?;
        if operation.parameters.list.iter().any(|it| it.name == "limit") {
            keywords.insert("limit".into(), usize::MAX.into());
        }
        let printed = self.0.ask(operation, keywords).await?;
        let excerpt = tokio::task::spawn_blocking(move || {
            let answer = serde_json::from_str(&printed.output).map_err(|it| it.to_string())?;
            selection.of(&answer).map_err(|it| it.to_string())
        });
        excerpt.await.map_err(|it| it.to_string())?
    }
}

impl<S: Source> ServerHandler for Handler<S> {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("lineagedb", env!("CARGO_PKG_VERSION")))
            .with_instructions(tools::INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        tools::named(name)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let operation = tools::operation(&request.name)
            .ok_or_else(|| ErrorData::invalid_params("there is no such tool; tools/list has them", None))?;
        let result = match self.reply(operation, request.arguments.unwrap_or_default()).await {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
            // A message may quote stored names, and any number of them.
            Err(message) => {
                let text = Selection::default().of(&json!({ "error": message }));
                CallToolResult::error(vec![ContentBlock::text(text.unwrap_or_else(|it| it.to_string()))])
            }
        };
        Ok(result.into())
    }
}
