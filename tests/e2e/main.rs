//! End-to-end tests, in one binary so that they link once.

mod bundle_reading;
mod libraries;
mod scripts;
