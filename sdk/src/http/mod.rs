//! Calling HTTP services from a task.
//!
//! ```
//! use wend_sdk::{http, prelude::*};
//!
//! /// Returns the temperature in a city.
//! #[task]
//! fn temperature(city: String, #[property(secret)] token: String) -> Result<f64> {
//!     #[data]
//!     struct Weather { celsius: f64 }
//!
//!     let response = http::get("https://api.example.com/weather").query("city", &city).bearer(&token).send()?;
//!     Ok(response.json::<Weather>()?.celsius)
//! }
//!
//! plugin!(temperature; http = ["api.example.com"]);
//!
//! // In a native test, a stub replaces the network.
//! let server = http::stand_in(|_request| Ok(http::Response::new(200).with_json(&json!({"celsius": 21.5}))));
//! assert_eq!(temperature("São Paulo".into(), "test".into()), Ok(21.5));
//! assert_eq!(server.requests()[0].url, "https://api.example.com/weather?city=S%C3%A3o%20Paulo");
//! ```
//!
//! A request reaches only the hosts that the plugin lists in [`plugin!`](crate::plugin) and that the operator grants. A
//! `secret` property contains a placeholder. Put it in the URL, a header or the body, and the host substitutes the
//! secret's value when it sends the request.
//!
//! # Errors
//!
//! | Code | Cause | Retryable |
//! |---|---|---|
//! | `http.400` to `http.599` | The status. The fault has `Retry-After`, and the response as its data. | 401, 408, 409, 425, 429, 5xx, and any with `Retry-After` |
//! | `http.connect`, `http.tls`, `http.protocol` | No connection, no trusted certificate, or an incomplete response | Yes |
//! | `http.timeout`, `http.too-large` | The request's timeout, or the host's limit on bodies | Yes |
//! | `grant.missing`, `secret.missing` | The grant or secret that the message names is not configured | Yes |
//! | `http.invalid`, `http.redirects` | A request that cannot be sent, or too many redirects | No |

mod media_type;
mod request;
mod response;
mod send;
#[cfg(not(target_arch = "wasm32"))]
mod stand_in;
mod url;
#[cfg(target_arch = "wasm32")]
mod wasi;

pub use media_type::BodyFormat;
pub use request::{Request, delete, get, patch, post, put, request};
pub use response::Response;
#[cfg(not(target_arch = "wasm32"))]
pub use stand_in::{StandIn, stand_in};

/// The prefix of every secret's placeholder.
pub const PLACEHOLDER: &str = "wend-secret-";

/// The fault code of a request that cannot be sent. It is the only rejection by the host that is not retryable.
pub const INVALID: &str = "http.invalid";
