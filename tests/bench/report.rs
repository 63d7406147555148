//! One figure, what it is compared with, and whether it meets its target.

use serde::Serialize;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Nanoseconds,
    PerSecond,
    Bytes,
    /// A share, of which more is better.
    Percent,
    /// A number of things, of which fewer are better.
    Count,
}

#[derive(Serialize)]
pub struct Row {
    work: String,
    unit: Unit,
    ours: f64,
    against: Option<String>,
    theirs: Option<f64>,
    /// How many times better ours is.
    ratio: Option<f64>,
    /// The least ratio that is good enough.
    target: Option<f64>,
    met: Option<bool>,
}

impl Row {
    pub fn new(work: impl Into<String>, ours: f64, unit: Unit) -> Self {
        Self {
            work: work.into(),
            unit,
            ours,
            against: None,
            theirs: None,
            ratio: None,
            target: None,
            met: None,
        }
    }

    pub fn time(work: impl Into<String>, nanoseconds: f64) -> Self {
        Self::new(work, nanoseconds, Unit::Nanoseconds)
    }

    /// Compares this with a figure of the same run, if it was taken.
    pub fn against(self, name: &str, theirs: impl Into<Option<f64>>) -> Self {
        let theirs = theirs.into();
        let ratio = theirs.map(|theirs| match self.unit {
            Unit::PerSecond | Unit::Percent => self.ours / theirs,
            _ => theirs / self.ours,
        });
        let ratio = ratio.filter(|ratio| ratio.is_finite());
        Self { against: Some(name.into()), theirs, ratio, ..self }
    }

    pub fn target(self, target: f64) -> Self {
        Self { target: Some(target), met: self.ratio.map(|ratio| ratio >= target), ..self }
    }
}

impl Unit {
    fn show(self, figure: f64) -> String {
        let (scale, unit) = match self {
            Self::Nanoseconds if figure < 1e3 => (1.0, " ns"),
            Self::Nanoseconds if figure < 1e6 => (1e3, " µs"),
            Self::Nanoseconds => (1e6, " ms"),
            Self::PerSecond if figure < 1e6 => (1.0, "/s"),
            Self::PerSecond => (1e6, " M/s"),
            Self::Bytes => (1024.0 * 1024.0, " MiB"),
            Self::Percent => (1.0, "%"),
            Self::Count => return figure.to_string(),
        };
        digits(figure / scale) + unit
    }
}

/// About three significant digits.
fn digits(figure: f64) -> String {
    let decimals = [100.0, 10.0].into_iter().filter(|limit| figure < *limit).count();
    format!("{figure:.decimals$}")
}

pub fn print_json(rows: &[Row]) {
    println!("{}", serde_json::to_string_pretty(rows).unwrap());
}

/// A Markdown table.
pub fn print_table(rows: &[Row]) {
    let times = |ratio: f64| digits(ratio) + "×";
    let mut lines =
        vec![["Work", "Ours", "Against", "Theirs", "Ratio", "Target", "Result"].map(String::from)];
    lines.extend(rows.iter().map(|row| {
        [
            row.work.clone(),
            row.unit.show(row.ours),
            row.against.clone().unwrap_or_default(),
            row.theirs.map(|theirs| row.unit.show(theirs)).unwrap_or_default(),
            row.ratio.map(times).unwrap_or_default(),
            row.target.map(times).unwrap_or_default(),
            match (row.met, row.target) {
                (Some(true), _) => "met",
                (Some(false), _) => "MISSED",
                (None, Some(_)) => "needs --peers",
                (None, None) => "",
            }
            .into(),
        ]
    }));
    let widths: [_; 7] =
        std::array::from_fn(|at| lines.iter().map(|line| line[at].chars().count()).max().unwrap());
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    for line in lines {
        let cells: Vec<_> =
            line.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        println!("| {} |", cells.join(" | "));
    }
}
