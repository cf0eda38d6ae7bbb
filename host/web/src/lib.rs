//! Wend's web UI: pages, workflow diagrams and the designer.
//!
//! Each module imports only from those before it: [`outline`], [`draft`], [`diagram`], [`pages`]. Only `pages` performs
//! I/O, and it reaches the host only through `wend-service`.

pub mod diagram;
pub mod draft;
pub mod outline;
pub mod pages;
