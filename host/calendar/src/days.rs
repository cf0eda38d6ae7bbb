//! Sets of dates, as the day-of-month, month and day-of-week fields of a cron expression select them.

use croner::CronPattern;
use jiff::civil::Date;

/// The dates that a cron pattern matches. Its time fields are ignored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DaySet(Box<CronPattern>);

impl DaySet {
    pub(crate) fn new(pattern: CronPattern) -> Self {
        Self(Box::new(pattern))
    }

    pub(crate) fn contains_month(&self, date: Date) -> bool {
        self.0.month_match(to_unsigned(date.month())) == Ok(true)
    }

    /// Whether `date` is in the set, given that its month is.
    pub(crate) fn contains_day(&self, date: Date) -> bool {
        let weekday = croner::Weekday::from_days_from_sunday(to_unsigned(date.weekday().to_sunday_zero_offset()));
        let month = to_unsigned(date.month());
        let day = to_unsigned(date.day());
        self.0.day_match(date.year().into(), month, day, weekday) == Ok(true)
    }
}

fn to_unsigned(field: i8) -> u32 {
    field.unsigned_abs().into()
}
