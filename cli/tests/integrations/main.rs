//! `impact` beside other tools: MCP clients, SimpleCov, a browser, and further test frameworks and runners.

#[path = "../support/mod.rs"]
mod support;

mod coverage;
mod first_minutes;
mod mcp;
mod mcp_settings;
mod queues;
mod report;
mod test_unit;
