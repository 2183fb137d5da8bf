//! Serves coding agents over the Model Context Protocol.
//!
//! Each tool call turns its `questions` into flags, runs this same binary as a `child` with `--format json`, and cuts
//! the result down to one of the `answers`. So a tool cannot disagree with its command. This crate knows nothing of how
//! tests are chosen or run.

mod answers;
mod child;
mod progress;
mod questions;
mod schema;
mod tools;

use impact_selector::{Error, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

pub use child::Setting;

/// Serves one client on standard input and output, until it closes the input.
pub fn serve(setting: Setting) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::unable(error, "check the limits on threads and open files"))?;
    let served = runtime.block_on(async {
        setting.start_resident();
        match tools::Tools::new(setting).serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|error| error.to_string()),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.to_string()),
        }
    });
    // A read of standard input may still be waiting.
    runtime.shutdown_background();
    served.map_err(|cause| {
        Error::unable(
            format!("cannot talk to the client: {cause}"),
            "`impact mcp` is for an MCP client to start; `impact init --mcp` sets one up",
        )
    })
}
