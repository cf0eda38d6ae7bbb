//! Detects whether a request opened a new connection or reused a pooled one, which hyper does not report.

use std::cell::Cell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConnectionSource {
    New,
    Pool,
}

tokio::task_local! {
    /// The source of the connection of the request that is being polled.
    static CONNECTION_SOURCE: Cell<ConnectionSource>;
}

/// A connector layer. hyper polls the connector from the request's own future only while that request waits for the
/// connection: if the pool supplies one first, connecting continues in another task, outside the task-local's scope.
pub fn record_new_connection<C>(connection: C) -> C {
    _ = CONNECTION_SOURCE.try_with(|source| source.set(ConnectionSource::New));
    connection
}

/// Awaits `request`, whose client must have the layer [`record_new_connection`].
pub async fn track_connection<T>(request: impl Future<Output = T>) -> (T, ConnectionSource) {
    let tracked_request = async { (request.await, CONNECTION_SOURCE.with(Cell::get)) };
    CONNECTION_SOURCE
        .scope(Cell::new(ConnectionSource::Pool), tracked_request)
        .await
}
