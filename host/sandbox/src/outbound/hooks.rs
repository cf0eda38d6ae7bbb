//! The hooks through which `wasi:http` passes a guest's requests to the host.

use super::task_context::TaskHttpContext;
use http::{Request, Response, uri::Scheme};
use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};
use wend_engine::NetworkAccess;
use wend_sdk::http::PLACEHOLDER;

type CompletionFuture = Box<dyn Future<Output = Result<(), Error>> + Send>;

/// The HTTP access of one guest. The default denies every request. Only a task whose plugin declares hosts has another.
#[derive(Default)]
pub struct HttpHooks {
    context: Option<TaskHttpContext>,
    access: NetworkAccess,
    /// The method and host of the first request that [`NetworkAccess::Blocked`] stopped.
    pub blocked_request: Option<String>,
}

impl HttpHooks {
    pub fn new(context: TaskHttpContext, access: NetworkAccess) -> Self {
        Self {
            context: Some(context),
            access,
            blocked_request: None,
        }
    }
}

/// Returns the method and host of `request`. The path and the query are omitted, as they may be confidential.
fn describe_request(request: &Request<WasiBody>) -> String {
    let authority = request.uri().authority().map(|authority| authority.as_str());
    let host = authority
        .filter(|host| !host.contains(PLACEHOLDER))
        .unwrap_or("a secret URL");
    format!("a {} request to {host}", request.method())
}

impl WasiHttpHooks for HttpHooks {
    /// Rejects a request before a tokio task is spawned for it. A turn's tokio runtime never runs, so that task would leak.
    fn is_supported_scheme(&mut self, scheme: &Scheme) -> bool {
        self.context.is_some() && [Scheme::HTTP, Scheme::HTTPS].contains(scheme)
    }

    fn default_scheme(&mut self) -> Option<Scheme> {
        self.context.is_some().then_some(Scheme::HTTPS)
    }

    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        64 << 10
    }

    /// WASI's error codes cannot name a missing grant, so every fault is returned as the internal error `CODE: MESSAGE`.
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: CompletionFuture,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, CompletionFuture), Error>> + Send> {
        if self.access == NetworkAccess::Blocked {
            self.blocked_request.get_or_insert_with(|| describe_request(&request));
            return Box::new(std::future::ready(Err(Error::HttpRequestDenied)));
        }
        let context = self.context.clone();
        Box::new(async move {
            let context = context.ok_or(Error::HttpRequestDenied)?;
            let result = context.execute_request(request, options.unwrap_or_default()).await;
            let response = result.map_err(|fault| Error::InternalError(Some(fault.to_string())))?;
            let response = response.map(|body| Full::new(body).map_err(Error::from).boxed_unsync());
            let completion: CompletionFuture = Box::new(std::future::ready(Ok(())));
            Ok((response, completion))
        })
    }
}
