//! An HTTP/1.1 server on loopback whose handler controls each response's bytes and when a connection closes.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Debug)]
pub struct RawRequest {
    pub path: String,
    /// The names are in lower case.
    pub headers: HashMap<String, String>,
    /// Whether an earlier request used the same connection.
    pub is_on_reused_connection: bool,
}

pub struct RawServer {
    pub url: String,
    requests: Arc<Mutex<Vec<RawRequest>>>,
    listener_task: tokio::task::JoinHandle<()>,
}

impl RawServer {
    /// `handler` returns the bytes of the response, or `None` to close the connection without one.
    pub async fn start_server(handler: impl Fn(&RawRequest) -> Option<Vec<u8>> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<RawRequest>>>::default();
        let recorded_requests = requests.clone();
        let handler = Arc::new(move |request: RawRequest| {
            recorded_requests.lock().push(request.clone());
            handler(&request)
        });
        let listener_task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve_connection(stream, handler.clone()));
            }
        });
        Self {
            url,
            requests,
            listener_task,
        }
    }

    pub fn get_requests(&self) -> Vec<RawRequest> {
        self.requests.lock().clone()
    }

    /// Closes the listening socket, but not the established connections.
    pub async fn close_listener(&mut self) {
        self.listener_task.abort();
        _ = (&mut self.listener_task).await;
    }
}

pub fn format_response(status: u16, headers: &[(&str, &str)], body: &[u8]) -> Vec<u8> {
    let headers: String = headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    [
        format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n{headers}\r\n", body.len()).as_bytes(),
        body,
    ]
    .concat()
}

async fn serve_connection(stream: TcpStream, handler: Arc<impl Fn(RawRequest) -> Option<Vec<u8>>>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let mut is_on_reused_connection = false;
    loop {
        let mut lines = (&mut stream).lines();
        let path = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
        let mut headers = HashMap::new();
        while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
            headers.insert(name.to_ascii_lowercase(), value.to_owned());
        }
        let body_length = headers
            .get("content-length")
            .map_or(0, |length| length.parse().unwrap());
        stream.read_exact(&mut vec![0; body_length]).await.ok()?;
        let response = handler(RawRequest {
            path,
            headers,
            is_on_reused_connection,
        })?;
        stream.write_all(&response).await.ok()?;
        is_on_reused_connection = true;
    }
}
