//! Counts records by day, plugin and rule.

use std::cmp::Reverse;
use std::collections::HashMap;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use praisonai_host_runtime::record::Decision;
use serde::Serialize;

use crate::record::Record;

/// The counts of the records that were added.
#[derive(Debug)]
pub struct Summary {
    zone: TimeZone,
    counts: HashMap<(Date, String, String, Decision, bool), u64>,
}

/// How often one rule led to one decision on one day.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Count {
    /// The day.
    pub day: Date,
    /// The plugin.
    pub plugin: String,
    /// The rule or, where the plugin names none, its reason.
    pub rule: String,
    /// What was decided.
    pub decision: Decision,
    /// Whether the decision was applied.
    pub enforced: bool,
    /// How often.
    pub count: u64,
}

impl Summary {
    /// A summary whose days are those of `zone`.
    pub fn new(zone: TimeZone) -> Self {
        Self { zone, counts: HashMap::new() }
    }

    /// Counts a record.
    pub fn add(&mut self, record: &Record) {
        let rule = if record.rule.is_empty() { &record.reason } else { &record.rule };
        let day = self.zone.to_datetime(record.time).date();
        let key = (day, record.plugin.clone(), rule.clone(), record.decision, record.enforced);
        let count = self.counts.entry(key).or_default();
        *count = count.saturating_add(record.count);
    }

    /// The counts by day and plugin, and then the highest first.
    pub fn into_counts(self) -> Vec<Count> {
        let counts =
            self.counts.into_iter().map(|((day, plugin, rule, decision, enforced), count)| Count {
                day,
                plugin,
                rule,
                decision,
                enforced,
                count,
            });
        let mut counts: Vec<_> = counts.collect();
        counts.sort_by(|one, other| one.order().cmp(&other.order()));
        counts
    }
}

impl Count {
    fn order(&self) -> impl Ord {
        (self.day, &self.plugin, Reverse(self.count), &self.rule, self.decision, self.enforced)
    }
}
