//! End-to-end tests, in one binary so that they link once.

mod bundle_agent;
#[cfg(unix)]
mod bundle_cli;
mod bundle_example;
mod bundle_hooks;
mod bundle_reading;
mod hook_command;
#[cfg(unix)]
mod installing;
mod libraries;
mod single_files;

mod agent;
mod authoring;
mod brackets;
mod builtins;
mod bystanders;
mod call;
mod commands;
mod config;
#[cfg(unix)]
mod connect;
mod dispatch;
#[cfg(target_os = "linux")]
mod dist;
mod effects_abi;
mod endurance;
mod failures;
mod fronts;
mod frozen;
mod gates;
mod gateway;
mod install;
mod isolation;
#[cfg(unix)]
mod journal;
mod limits;
mod links;
mod managed;
mod manager;
mod mcp;
mod misuse;
mod nested;
mod patches;
#[cfg(unix)]
mod python;
mod real;
mod reference;
mod relations;
mod reload;
mod replay;
mod sandbox;
mod schemas;
mod sdk;
mod secrets;
mod services;
mod store;
mod surrogates;
mod telemetry;
mod value;
mod views;
