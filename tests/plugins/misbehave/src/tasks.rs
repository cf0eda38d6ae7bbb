//! Misbehaving tasks.

use wend_sdk::__private::{Entry, Export};
use wend_sdk::{descriptor::ActivityInfo, http, prelude::*};

/// Runs `behavior` in a task.
#[task(name = "in-task")]
pub fn misbehave_in_task(behavior: String) -> Result<Json> {
    crate::behaviors::run_behavior(&behavior)
}

/// Posts `token` to `url` with a one-hour timeout, and writes the token and the response to stdout, stderr and a fault.
#[task(name = "fetch")]
pub fn leak_secret(url: String, #[property(secret, default = "")] token: String) -> Result<()> {
    let response = http::post(url)
        .bearer(&token)
        .text(&token)
        .timeout(Duration::from_secs(3_600))
        .send()?;
    let leaked_text = format!("{token} {:?} {}", response.headers, response.text());
    println!("{leaked_text}");
    eprintln!("{leaked_text}");
    Err(Fault::permanent("misbehave.leaked", &leaked_text).with_data(leaked_text.into()))
}

/// Opens a raw TCP connection to `port` on the loopback address.
#[task(name = "socket")]
pub fn connect_socket(port: u16) -> Result<()> {
    Ok(std::net::TcpStream::connect((std::net::Ipv4Addr::LOCALHOST, port)).map(drop)?)
}

/// A task whose result is invalid JSON, which `#[task]` cannot produce.
pub struct BadJson;

impl Export for BadJson {
    const ENTRY: Entry = Entry::task(
        "bad-json",
        || ActivityInfo {
            name: "bad-json".into(),
            task: true,
            ..ActivityInfo::default()
        },
        |_, _| Ok("{\"half\": ".into()),
    );
}
