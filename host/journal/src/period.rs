//! The times that people type: `14:00`, `5m`, `yesterday` or a date.

use jiff::civil::{Date, Time};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};

/// A stretch of time. The default has no start and no end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Period {
    /// Its first instant.
    pub since: Option<Timestamp>,
    /// The first instant after it.
    pub until: Option<Timestamp>,
}

/// Why `--since` and `--until` don't describe a period.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadTime {
    /// This text is not a time.
    #[error(
        "'{0}' is not a time. Write it like 14:00, 5m, 2h, 7d, yesterday, 2027-01-31 or '2027-01-31 14:00'."
    )]
    Unreadable(String),
    /// The end is before the start.
    #[error("--until is before --since.")]
    Backwards,
}

/// What a text names: a whole day, minute or second, or an instant, which has no length.
struct Named {
    start: ZonedDateTime,
    length: Span,
    /// Whether it is a time of day with no day.
    recurs: bool,
}

impl Period {
    /// From the start of what `since` names to the end of what `until` does, in the time zone of
    /// `now`. A time of day is today's. If that makes `since` lie ahead, it is yesterday's, and an
    /// `until` with no day is the next such time after it.
    pub fn parse(
        since: Option<&str>,
        until: Option<&str>,
        now: &ZonedDateTime,
    ) -> Result<Self, BadTime> {
        let read =
            |text: &str| Named::parse(text, now).ok_or_else(|| BadTime::Unreadable(text.into()));
        let (mut since, mut until) = (since.map(read).transpose()?, until.map(read).transpose()?);
        if let Some(since) = since.as_mut().filter(|it| it.recurs && it.start > *now) {
            if let Some(until) = until.as_mut().filter(|it| it.recurs && it.start >= since.start) {
                until.start = until.start.saturating_sub(1.day());
            }
            since.start = since.start.saturating_sub(1.day());
        }
        let since = since.map(|it| it.start.timestamp());
        let until = until.map(|it| it.start.saturating_add(it.length).timestamp());
        match since.zip(until) {
            Some((since, until)) if until < since => Err(BadTime::Backwards),
            _ => Ok(Self { since, until }),
        }
    }

    /// Whether `time` lies in it.
    pub fn contains(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time < until)
    }
}

impl Named {
    fn parse(text: &str, now: &ZonedDateTime) -> Option<Self> {
        let (text, zone) = (text.trim().to_ascii_lowercase(), now.time_zone());
        let instant = |start| Some(Self { start, length: Span::new(), recurs: false });
        if text == "now" {
            return instant(now.clone());
        }
        if let Ok(exact) = text.parse::<Timestamp>() {
            return instant(exact.to_zoned_datetime(zone.clone()));
        }
        // A span can be written with colons too, but nobody means one by `14:00:00`.
        if let Some(span) = text.parse::<Span>().ok().filter(|_| !text.contains(':')) {
            return instant(now.checked_sub(span.abs()).ok()?);
        }
        let parts =
            text.split_once(' ').or_else(|| text.split_once('t').filter(|it| it.0.len() == 10));
        let (day, time) = match parts {
            Some((day, time)) => (Some(day), Some(time.trim())),
            None if text.contains(':') => (None, Some(text.as_str())),
            None => (Some(text.as_str()), None),
        };
        let date: Date = match day {
            None | Some("today") => now.date(),
            Some("yesterday") => now.date().yesterday().ok()?,
            Some(date) => Date::strptime("%Y-%m-%d", date).ok()?,
        };
        let (time, length) = match time {
            None => (Time::midnight(), 1.day()),
            Some(time) => match Time::strptime("%H:%M", time) {
                Ok(minute) => (minute, 1.minute()),
                Err(_) => (Time::strptime("%H:%M:%S", time).ok()?, 1.second()),
            },
        };
        let start = date.to_datetime(time).to_zoned_datetime(zone.clone()).ok()?;
        Some(Self { start, length, recurs: day.is_none() })
    }
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    /// It is 09:30 in Berlin, on the day after the clocks went forward.
    fn parse(since: &str, until: &str) -> Result<String, BadTime> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let now = "2027-03-29T07:30:00Z".parse::<Timestamp>().unwrap().to_zoned_datetime(zone);
        let given = |text| Some(text).filter(|it: &&str| !it.is_empty());
        let Period { since, until } = Period::parse(given(since), given(until), &now)?;
        let show =
            |it: Option<Timestamp>| it.map_or("-".into(), |it| it.strftime("%d %T").to_string());
        Ok(format!("{} to {}", show(since), show(until)))
    }

    #[test]
    fn times_are_local_and_an_end_includes_what_it_names() {
        for (since, until, in_utc) in [
            ("9:00", "09:02", "29 07:00:00 to 29 07:03:00"),
            ("09:00:10", "09:00:10", "29 07:00:10 to 29 07:00:11"),
            ("5m", "now", "29 07:25:00 to 29 07:30:00"),
            ("2 hours ago", "90s", "29 05:30:00 to 29 07:28:30"),
            ("2d", "", "27 08:30:00 to -"),
            (" Yesterday ", "yesterday", "27 23:00:00 to 28 22:00:00"),
            ("today", "14:00", "28 22:00:00 to 29 12:01:00"),
            ("14:00", "15:00", "28 12:00:00 to 28 13:01:00"),
            ("23:00", "01:00", "28 21:00:00 to 28 23:01:00"),
            ("2027-03-01", "2027-03-02", "28 23:00:00 to 02 23:00:00"),
            ("2027-03-01 14:00", "2027-03-01T15:00", "01 13:00:00 to 01 14:01:00"),
            ("yesterday 02:30", "2027-03-29T01:00:00Z", "28 01:30:00 to 29 01:00:00"),
        ] {
            assert_eq!(parse(since, until).as_deref(), Ok(in_utc), "{since}, {until}");
        }
    }

    #[test]
    fn other_texts_are_refused() {
        for text in ["5", "25:00", "2027-02-30", "03/01/2027", "noon", "99999y", "é 1:00"] {
            assert_eq!(parse(text, ""), Err(BadTime::Unreadable(text.into())));
        }
        assert_eq!(parse("1h", "2h"), Err(BadTime::Backwards));
    }
}
