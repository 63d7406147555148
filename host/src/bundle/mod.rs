//! Bundles: OpenHands and Claude Code folders of skills, commands, agents, hooks and MCP servers.
