//! The second step: what lies in the plugin folders. Nothing here runs or compiles a plugin.
