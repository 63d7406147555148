//! The stress tests at full size.
#![cfg(target_os = "linux")]

#[test]
#[ignore = "takes both cores for a minute"]
fn a_million_guarded_calls_through_200_reloads_and_100_kills() {
    crate::endurance::stress(2, 1_000_000, 200, 100);
}

#[test]
#[ignore = "takes both cores for a minute"]
fn eight_thousand_gateway_requests_through_100_reloads_and_50_kills() {
    crate::gateway::faults::stress(8_000, 100, 50);
}
