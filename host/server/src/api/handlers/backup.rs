//! Streams a backup of the store.

use crate::api::extract::authentication::Authenticated;
use crate::api::extract::parameters::NoQuery;
use crate::api::openapi::{
    BINARY_MEDIA_TYPE, ResponseList, create_binary_schema, describe_operation, describe_response,
};
use crate::api::problem::Result;
use crate::api::state::SharedState;
use aide::OperationOutput;
use aide::axum::ApiRouter;
use aide::axum::routing::get_with;
use aide::generate::GenContext;
use aide::openapi::Operation;
use aide::openapi::StatusCode::Code;
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use std::io;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::sync::mpsc::error::SendTimeoutError;

/// A backup buffers every concurrent write until the client reads it, so it is aborted if the client stalls for this
/// long.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BUFFERED_CHUNKS: usize = 4;

pub fn create_routes() -> ApiRouter<SharedState> {
    ApiRouter::new().api_route(
        "/v1/backup",
        get_with(
            stream_backup,
            describe_operation("take_backup", "Download a backup while the host is running"),
        ),
    )
}

/// A blocking writer that sends each chunk to the response body.
struct ChannelWriter {
    sender: mpsc::Sender<wend_service::Result<Bytes>>,
    runtime: Handle,
}

impl io::Write for ChannelWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let chunk = Bytes::copy_from_slice(bytes);
        match self
            .runtime
            .block_on(self.sender.send_timeout(Ok(chunk), STALL_TIMEOUT))
        {
            Ok(()) => Ok(bytes.len()),
            Err(SendTimeoutError::Timeout(_)) => Err(io::Error::other(format!(
                "the client read no data for {STALL_TIMEOUT:?}"
            ))),
            Err(SendTimeoutError::Closed(_)) => Err(io::Error::other("the client disconnected")),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct BackupResponse(Body);

impl IntoResponse for BackupResponse {
    fn into_response(self) -> Response {
        ([(CONTENT_TYPE, BINARY_MEDIA_TYPE)], self.0).into_response()
    }
}

impl OperationOutput for BackupResponse {
    type Inner = Bytes;

    fn inferred_responses(_: &mut GenContext, _: &mut Operation) -> ResponseList {
        let description = "The backup. An error after the first byte aborts the connection.";
        vec![(
            Some(Code(200)),
            describe_response(description, BINARY_MEDIA_TYPE, create_binary_schema()),
        )]
    }
}

async fn stream_backup(Authenticated(service): Authenticated, _: NoQuery) -> Result<BackupResponse> {
    let (sender, mut receiver) = mpsc::channel(MAX_BUFFERED_CHUNKS);
    let writer = ChannelWriter {
        sender: sender.clone(),
        runtime: Handle::current(),
    };
    tokio::spawn(async move {
        if let Err(error) = service.write_backup(writer).await {
            _ = sender.send(Err(error)).await;
        }
    });
    // The headers are sent after the first chunk, so that an earlier error determines the status code.
    let first_chunk = receiver.recv().await.transpose()?;
    let remaining_chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
    let chunks = stream::iter(first_chunk.map(Ok)).chain(remaining_chunks);
    Ok(BackupResponse(Body::from_stream(chunks)))
}
