//! A TCP proxy in front of a test's database. It counts the traffic, and can simulate a network partition.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::tcp::{ReadHalf, WriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use wend_tests::postgres::{Postgres, format_url};

/// The protocol's message types that execute a statement: `Execute` and `Query`.
const STATEMENT_MESSAGE_TYPES: [u8; 2] = *b"EQ";

#[derive(Default)]
pub struct TcpProxy {
    /// The database URL that connects through the proxy.
    pub url: String,
    pub statement_count: AtomicU64,
    /// The number of bytes sent to the database.
    pub sent_bytes: AtomicU64,
    /// While it is true, the proxy forwards neither data nor the closing of a connection.
    pub is_partitioned: watch::Sender<bool>,
}

impl TcpProxy {
    pub async fn start_proxy(postgres: &Postgres) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Arc::new(Self {
            url: format_url(listener.local_addr().unwrap().port()),
            ..Self::default()
        });
        tokio::spawn(proxy.clone().accept_connections(listener, postgres.port));
        proxy
    }

    async fn accept_connections(self: Arc<Self>, listener: TcpListener, database_port: u16) {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(self.clone().forward_connection(client, database_port));
        }
    }

    async fn wait_for_connectivity(&self) {
        let mut receiver = self.is_partitioned.subscribe();
        _ = receiver.wait_for(|is_partitioned| !is_partitioned).await;
    }

    async fn forward_connection(self: Arc<Self>, mut client: TcpStream, database_port: u16) -> std::io::Result<()> {
        let mut database = TcpStream::connect(("127.0.0.1", database_port)).await?;
        client.set_nodelay(true)?;
        database.set_nodelay(true)?;
        let (client_reader, mut client_writer) = client.split();
        let (database_reader, mut database_writer) = database.split();
        let result = tokio::select! {
            result = self.forward_requests(client_reader, &mut database_writer) => result,
            result = self.forward_responses(database_reader, &mut client_writer) => result,
        };
        self.wait_for_connectivity().await;
        result
    }

    async fn forward_requests(&self, reader: ReadHalf<'_>, writer: &mut WriteHalf<'_>) -> std::io::Result<()> {
        let mut reader = BufReader::new(reader);
        // A message consists of a type byte, a length and a body. The startup message has no type byte.
        let mut message_type = None;
        loop {
            let length = reader.read_u32().await?;
            let mut body = vec![0; length as usize - 4];
            reader.read_exact(&mut body).await?;
            let message = [message_type.as_slice(), &length.to_be_bytes(), &body].concat();
            self.wait_for_connectivity().await;
            self.sent_bytes.fetch_add(message.len() as u64, SeqCst);
            if message_type.is_some_and(|byte| STATEMENT_MESSAGE_TYPES.contains(&byte)) {
                self.statement_count.fetch_add(1, SeqCst);
            }
            writer.write_all(&message).await?;
            message_type = Some(reader.read_u8().await?);
        }
    }

    async fn forward_responses(&self, mut reader: ReadHalf<'_>, writer: &mut WriteHalf<'_>) -> std::io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        while let length @ 1.. = reader.read(&mut buffer).await? {
            self.wait_for_connectivity().await;
            writer.write_all(&buffer[..length]).await?;
        }
        Ok(())
    }
}
