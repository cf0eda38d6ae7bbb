use crate::instance::entry::LoadedInstance;
use crate::instance::turn_context::TurnContext;
use crate::model::{InvalidRequest, ReplyAddress, Result};
use serde::Deserialize;
use std::sync::Arc;
use wend_engine::{Instance, OperationKind, Request};
use wend_sdk::Ticket;

/// A request that the host completes with an [`OutboxMessage::Response`] to the requesting instance.
pub trait Operation: Sync {
    /// The name by which activities request the operation. Snapshots store it.
    fn get_name(&self) -> &'static str;

    /// Adds the request's outbox messages and service commands to `turn`.
    ///
    /// # Errors
    /// Any error but an outage faults the request with `NAME.refused`.
    fn submit_request(&self, request: &OperationRequest, turn: &mut TurnContext) -> Result<ResponseTiming>;

    /// Returns how the engine waits for the operation's requests and cancels them.
    fn get_kind(&self) -> OperationKind {
        OperationKind::Immediate
    }

    /// The instance that the request `ticket` of the instance `caller_id` waits for, if the operation starts one.
    fn find_callee(&self, _caller_id: &str, _caller: &Instance, _ticket: Ticket) -> Option<Arc<str>> {
        None
    }
}

/// When the response to a request arrives.
#[derive(Clone, Copy, PartialEq)]
pub enum ResponseTiming {
    /// After a few commits, so the instance's status stays `running`.
    Prompt,
    /// After any length of time, so the instance may become `waiting`.
    Unbounded,
}

/// One request, with the instance that made it.
pub struct OperationRequest<'a> {
    pub requester: &'a LoadedInstance,
    pub request: &'a Request,
    pub reply_address: ReplyAddress,
}

impl<'a> OperationRequest<'a> {
    pub fn parse_arguments<T: Deserialize<'a>>(&self) -> Result<T> {
        serde_json::from_str(&self.request.arguments).map_err(|error| {
            InvalidRequest::OperationArguments {
                operation: self.request.operation.to_string(),
                cause: error.to_string(),
            }
            .into()
        })
    }

    /// The names of the triggers that caused the requesting instance.
    pub fn list_causes(&self) -> Vec<String> {
        match &self.requester.metadata.start_context {
            Some(start_context) => start_context.causes.clone(),
            None => Vec::new(),
        }
    }

    /// The credentials that the requesting instance knows to be in the arguments.
    pub fn list_credentials(&self) -> Vec<Arc<str>> {
        self.requester
            .instance
            .get_credentials()
            .list_credentials_in_text(&self.request.arguments)
    }
}
