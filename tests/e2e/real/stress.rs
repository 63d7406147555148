//! The stress test at full size.
#![cfg(target_os = "linux")]

#[test]
#[ignore = "takes both cores for a minute"]
fn a_million_guarded_calls_through_200_reloads_and_100_kills() {
    crate::endurance::stress(2, 1_000_000, 200, 100);
}
