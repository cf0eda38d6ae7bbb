//! An HTTP server on loopback that records its requests. The request's path selects the response.

use axum::body::Body;
use axum::http::{Request, Response, Uri};
use futures_util::stream;
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use std::{io, sync::Arc};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use wend_host::{Json, json};

/// The server runs until the test's tokio runtime shuts down.
#[derive(Clone)]
pub struct MockServer {
    pub port: u16,
    /// `http://127.0.0.1:PORT`, or `https://secure.test:PORT` with TLS.
    pub url: String,
    traffic: Arc<Mutex<Traffic>>,
}

#[derive(Default)]
struct Traffic {
    connection_count: usize,
    requests: Vec<Json>,
}

impl MockServer {
    pub async fn start_server() -> Self {
        Self::start_listener("http://127.0.0.1", None).await
    }

    /// Returns the server, and the PEM certificate of the CA that issued the server's certificate.
    pub async fn start_tls() -> (Self, String) {
        let mut ca_parameters = CertificateParams::default();
        ca_parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        ca_parameters.distinguished_name.push(DnType::CommonName, "Test CA");
        let issuer = CertifiedIssuer::self_signed(ca_parameters, KeyPair::generate().unwrap()).unwrap();

        let server_key = KeyPair::generate().unwrap();
        let server_parameters = CertificateParams::new(["secure.test", "127.0.0.1"].map(String::from)).unwrap();
        let certificate = server_parameters.signed_by(&server_key, &issuer).unwrap();
        let config = rustls::ServerConfig::builder_with_provider(wend_server::create_crypto_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], server_key.into())
            .unwrap();
        let server = Self::start_listener("https://secure.test", Some(Arc::new(config).into())).await;
        (server, issuer.pem())
    }

    pub fn get_connection_count(&self) -> usize {
        self.traffic.lock().connection_count
    }

    /// Returns each request as `{method, target, headers, body}`. The values of a repeated header are joined with `|`.
    pub fn get_requests(&self) -> Vec<Json> {
        self.traffic.lock().requests.clone()
    }

    pub fn get_last_request(&self) -> Json {
        self.get_requests().pop().expect("the server has received a request")
    }

    async fn start_listener(origin: &str, tls_acceptor: Option<TlsAcceptor>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let server = Self {
            port,
            url: format!("{origin}:{port}"),
            traffic: Arc::default(),
        };
        tokio::spawn(server.clone().accept_connections(listener, tls_acceptor));
        server
    }

    async fn accept_connections(self, listener: TcpListener, tls_acceptor: Option<TlsAcceptor>) {
        while let Ok((stream, _)) = listener.accept().await {
            self.traffic.lock().connection_count += 1;
            let Some(tls_acceptor) = &tls_acceptor else {
                self.serve_connection(stream);
                continue;
            };
            if let Ok(tls_stream) = tls_acceptor.accept(stream).await {
                self.serve_connection(tls_stream);
            }
        }
    }

    fn serve_connection(&self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let server = self.clone();
        let service = service_fn(move |request| server.clone().handle_request(request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }

    async fn handle_request(self, request: Request<Incoming>) -> anyhow::Result<Response<Body>> {
        let (parts, body) = request.into_parts();
        let mut headers = json!({});
        for name in parts.headers.keys() {
            let values = parts.headers.get_all(name).iter();
            let values: Vec<_> = values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
            headers[name.as_str()] = values.join("|").into();
        }
        let body = body.collect().await?.to_bytes();
        let recorded_request = json!({
            "method": parts.method.as_str(),
            "target": parts.uri.to_string(),
            "headers": headers,
            "body": String::from_utf8_lossy(&body),
        });
        self.traffic.lock().requests.push(recorded_request.clone());
        Ok(create_response(&parts.uri, &recorded_request).await?)
    }
}

async fn create_response(uri: &Uri, recorded_request: &Json) -> axum::http::Result<Response<Body>> {
    let response = Response::builder();
    let json_response = Response::builder().header("content-type", "application/json");
    let echo = recorded_request.to_string();
    let path_segments: Vec<_> = uri.path().split('/').skip(1).collect();
    match path_segments[..] {
        ["status", status @ ("429" | "503")] => json_response
            .status(status)
            .header("retry-after", "120")
            .body(echo.into()),
        ["status", status] => json_response.status(status).body(echo.into()),
        ["redirect", status] => {
            let location = uri.query().unwrap_or_default();
            response.status(status).header("location", location).body(Body::empty())
        }
        ["loop"] => response.status(302).header("location", "loop").body(Body::empty()),
        ["hang"] => std::future::pending().await,
        ["stall"] => response.body(Body::from_stream(stream::pending::<io::Result<String>>())),
        ["truncated"] => {
            let chunks = stream::iter([Ok("partial"), Err(io::Error::other("truncated"))]);
            response.body(Body::from_stream(chunks))
        }
        ["infinite"] => {
            let chunks = stream::repeat_with(|| io::Result::Ok(vec![b'x'; 4096]));
            response.body(Body::from_stream(chunks))
        }
        ["latin1"] => response
            .header("content-type", "text/plain; charset=ISO-8859-1")
            .body(b"caf\xe9"[..].into()),
        // Echoes the request with the optional escapes that some JSON libraries use, and `Authorization` as `X-Echo`.
        _ => json_response
            .header(
                "x-echo",
                recorded_request["headers"]["authorization"]
                    .as_str()
                    .unwrap_or_default(),
            )
            .header("set-cookie", "a=1")
            .header("set-cookie", "b=2")
            .body(echo.replace('/', "\\/").replace('+', "\\u002B").into()),
    }
}
