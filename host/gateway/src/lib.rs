//! An HTTP gateway and an MCP server that put plugins in front of any agent.

pub mod mcp;
