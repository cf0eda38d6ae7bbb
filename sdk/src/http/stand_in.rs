//! Stubs the network in a native build, which cannot send requests.

use super::{INVALID, Request, Response, url::Url};
use crate::{Fault, Result};
use std::{cell::RefCell, rc::Rc, time::Duration};

type Handler = dyn FnMut(&Request) -> Result<Response>;

struct Stub {
    handler: RefCell<Box<Handler>>,
    requests: RefCell<Vec<Request>>,
}

thread_local! {
    /// The active stubs of this thread. The last one handles each request.
    static STUBS: RefCell<Vec<Rc<Stub>>> = const { RefCell::new(Vec::new()) };
}

/// Handles this thread's requests until it is dropped. See [`stand_in`].
#[must_use = "the stub is removed when this value is dropped"]
pub struct StandIn(Rc<Stub>);

/// Replaces the network with `handler` on this thread, for native tests. `handler` receives each hop of a redirect.
///
/// ```
/// use wend_sdk::{Fault, http};
///
/// let mut answers = [Err(Fault::new("http.timeout", "too slow")), Ok(http::Response::new(201))].into_iter();
/// let server = http::stand_in(move |_request| answers.next().expect("only two requests"));
/// let order = http::post("https://shop.example.com/orders").form([("item", "tea & cake")]);
/// assert_eq!(order.clone().send().unwrap_err().code, "http.timeout");
/// assert_eq!(order.send().unwrap().status, 201);
/// assert_eq!(server.requests()[1].body, b"item=tea%20%26%20cake");
/// ```
pub fn stand_in(handler: impl FnMut(&Request) -> Result<Response> + 'static) -> StandIn {
    let stub = Rc::new(Stub {
        handler: RefCell::new(Box::new(handler)),
        requests: RefCell::default(),
    });
    STUBS.with_borrow_mut(|stubs| stubs.push(stub.clone()));
    StandIn(stub)
}

impl StandIn {
    /// Returns the requests that the stub has received, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.0.requests.borrow().clone()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        STUBS.with_borrow_mut(|stubs| stubs.retain(|stub| !Rc::ptr_eq(stub, &self.0)));
    }
}

pub(super) fn exchange_request(request: &Request, url: &Url, _: Duration) -> Result<Option<Response>> {
    let Some(stub) = STUBS.with_borrow(|stubs| stubs.last().cloned()) else {
        let cause = "only a component can send a request; in a native test, stub it with `http::stand_in`";
        return Err(Fault::permanent(INVALID, cause));
    };
    let request = Request {
        url: url.to_string(),
        ..request.clone()
    };
    stub.requests.borrow_mut().push(request.clone());
    stub.handler.borrow_mut()(&request).map(Some)
}
