//! Exact decimal numbers, for comparison, rounding and remainders.

use std::cmp::Ordering;
use std::fmt;

const MAX_I128_DIGITS: i64 = 39;

/// The number `±0.DIGITS × 10^exponent`. Each value has one representation, so `19.90` equals `1.99e1`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    /// ASCII digits without leading or trailing zeros. Zero has none.
    digits: String,
    exponent: i64,
}

#[derive(Clone, Copy)]
pub enum Rounding {
    HalfEven,
    Ceiling,
    Floor,
    TowardZero,
}

impl Decimal {
    /// Parses an optional sign, digits with an optional decimal point, and an optional exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.trim_prefix(['-', '+']);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64;
        Some(Self::from_digits(text.starts_with('-'), &digits, exponent))
    }

    fn from_digits(is_negative: bool, digits: &str, exponent: i64) -> Self {
        let significant = digits.trim_start_matches('0');
        if significant.is_empty() {
            return Self::default();
        }
        let leading_zero_count = (digits.len() - significant.len()) as i64;
        Self {
            is_negative,
            digits: significant.trim_end_matches('0').into(),
            exponent: exponent - leading_zero_count,
        }
    }

    /// Rounds to `precision` digits after the decimal point. A negative `precision` rounds to tens, hundreds and so on.
    pub fn round_to_precision(self, precision: i64, rounding: Rounding) -> Self {
        let kept_count = self.exponent + precision;
        if self.digits.is_empty() || kept_count >= self.digits.len() as i64 {
            return self;
        }
        // `dropped` ends in a non-zero digit, so the result is inexact.
        let (kept, dropped) = self.digits.split_at(kept_count.max(0) as usize);
        let rounds_away_from_zero = match rounding {
            Rounding::TowardZero => false,
            Rounding::Ceiling => !self.is_negative,
            Rounding::Floor => self.is_negative,
            Rounding::HalfEven if kept_count < 0 => false,
            Rounding::HalfEven if dropped == "5" => kept.ends_with(['1', '3', '5', '7', '9']),
            Rounding::HalfEven => dropped > "5",
        };
        let digits = if rounds_away_from_zero {
            increment_digits(kept)
        } else {
            kept.to_owned()
        };
        Self::from_digits(self.is_negative, &digits, digits.len() as i64 - precision)
    }

    /// Rounds half to even, to `digit_count` significant digits.
    pub fn round_significant(self, digit_count: i64) -> Self {
        let precision = digit_count - self.exponent;
        self.round_to_precision(precision, Rounding::HalfEven)
    }

    /// Multiplies both numbers by `10^scale`, for the least `scale` that makes them integers. Returns the two integers
    /// and `scale`, unless an integer is out of range.
    pub fn scale_to_integers(left: &Self, right: &Self) -> Option<(i128, i128, i64)> {
        let count_fraction_digits = |number: &Self| number.digits.len() as i64 - number.exponent;
        let scale = count_fraction_digits(left).max(count_fraction_digits(right));
        let to_scaled = |number: &Self| {
            if number.digits.is_empty() {
                return Some(0);
            }
            let scaled = Self {
                exponent: number.exponent + scale,
                ..number.clone()
            };
            scaled.to_i128()
        };
        Some((to_scaled(left)?, to_scaled(right)?, scale))
    }

    /// Returns `integer / 10^scale`.
    pub fn from_scaled(integer: i128, scale: i64) -> Self {
        let digits = integer.unsigned_abs().to_string();
        Self::from_digits(integer < 0, &digits, digits.len() as i64 - scale)
    }

    /// Returns the nearest float, which is infinite for a number out of range.
    pub fn to_f64(&self) -> f64 {
        format!("{}0.{}e{}", self.get_sign_prefix(), self.digits, self.exponent)
            .parse()
            .unwrap_or(f64::NAN)
    }

    /// Returns the integer part, unless it is out of range.
    pub fn to_i128(&self) -> Option<i128> {
        if self.exponent > MAX_I128_DIGITS {
            return None;
        }
        self.clone()
            .round_to_precision(0, Rounding::TowardZero)
            .to_string()
            .parse()
            .ok()
    }

    fn get_sign_prefix(&self) -> &'static str {
        if self.is_negative { "-" } else { "" }
    }

    fn signum(&self) -> i8 {
        match self {
            Self { digits, .. } if digits.is_empty() => 0,
            Self { is_negative: true, .. } => -1,
            _ => 1,
        }
    }
}

/// Adds 1 to an unsigned integer that is written in decimal.
fn increment_digits(digits: &str) -> String {
    let prefix = digits.trim_end_matches('9');
    let zeros = "0".repeat(digits.len() - prefix.len());
    match prefix.as_bytes().last() {
        Some(last) => format!("{}{}{zeros}", &prefix[..prefix.len() - 1], char::from(last + 1)),
        None => format!("1{zeros}"),
    }
}

/// Positional notation. Its length is proportional to the exponent, which the caller must bound.
impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = self.get_sign_prefix();
        let digits = &self.digits;
        let width = self.exponent.unsigned_abs() as usize;
        match digits.split_at_checked(width) {
            _ if digits.is_empty() => formatter.write_str("0"),
            _ if self.exponent <= 0 => write!(formatter, "{sign}0.{}{digits}", "0".repeat(width)),
            Some((whole, fraction)) if !fraction.is_empty() => write!(formatter, "{sign}{whole}.{fraction}"),
            _ => write!(formatter, "{sign}{digits}{}", "0".repeat(width - digits.len())),
        }
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_magnitude = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.signum().cmp(&other.signum()).then(if self.is_negative {
            by_magnitude.reverse()
        } else {
            by_magnitude
        })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
