//! The single definition of equality and order, which every operator, test and filter uses.

use super::error::create_error;
use super::fuel::FuelMeter;
use super::number::compare_numbers;
use super::time_formats::{TextKind, classify_text};
use super::types::{Type, iterate_pairs};
use minijinja::{Error, State, Value};
use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

/// A value in a totally ordered form. Numbers compare by value, and times by instant.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum ComparisonKey {
    Null,
    Boolean(bool),
    Number(NumberKey),
    Text(TextKey),
    List(Vec<ComparisonKey>),
    Map(BTreeMap<String, ComparisonKey>),
}

impl ComparisonKey {
    pub fn new(state: &State, meter: &mut FuelMeter, value: &Value) -> Result<Self, Error> {
        meter.charge_item(state, value)?;
        Ok(match Type::from_value(value) {
            Type::Undefined => return Err(create_error("an undefined value cannot be compared")),
            Type::Null => Self::Null,
            Type::Boolean => Self::Boolean(value.is_true()),
            Type::Number => Self::Number(NumberKey(value.clone())),
            Type::Text => Self::Text(TextKey::new(value.to_str().unwrap_or_default())),
            Type::List => {
                let item_keys = value.try_iter()?.map(|item| Self::new(state, meter, &item));
                Self::List(item_keys.collect::<Result<_, _>>()?)
            }
            Type::Map => {
                let mut fields = BTreeMap::new();
                for (name, item) in iterate_pairs(value) {
                    meter.charge_item(state, &name)?;
                    fields.insert(name.to_string(), Self::new(state, meter, &item)?);
                }
                Self::Map(fields)
            }
        })
    }

    /// Returns this key with its text in lower case.
    pub fn fold_case(&self) -> Self {
        match self {
            Self::Text(TextKey { text, kind }) => Self::Text(TextKey {
                text: text.to_lowercase().into(),
                kind: *kind,
            }),
            Self::List(items) => Self::List(items.iter().map(Self::fold_case).collect()),
            other => other.clone(),
        }
    }

    /// Whether this key is a date without a time of day.
    pub fn is_date(&self) -> bool {
        matches!(
            self,
            Self::Text(TextKey {
                kind: TextKind::Date(_),
                ..
            })
        )
    }

    /// Tests equality as `==` does. Unlike `Eq`, this reads a date in the zone of the other operand.
    fn is_equivalent(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) => left.compare_in_zone(right).is_eq(),
            (Self::List(left), Self::List(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(|(left, right)| left.is_equivalent(right))
            }
            (Self::Map(left), Self::Map(right)) => {
                left.keys().eq(right.keys())
                    && left
                        .values()
                        .zip(right.values())
                        .all(|(left, right)| left.is_equivalent(right))
            }
            _ => self == other,
        }
    }

    /// Compares as `<` does. Unlike `Ord`, this reads a date in the zone of the other operand, which is not transitive,
    /// and fails if the result would depend on the order of types, or of maps or nulls.
    pub fn checked_cmp(&self, other: &Self, operator: &str) -> Result<Ordering, Error> {
        match (self, other) {
            (Self::Boolean(_), Self::Boolean(_)) | (Self::Number(_), Self::Number(_)) => Ok(self.cmp(other)),
            (Self::Text(left), Self::Text(right)) => left.checked_cmp(right, operator),
            (Self::List(left), Self::List(right)) => {
                match left.iter().zip(right).find(|(left, right)| !left.is_equivalent(right)) {
                    Some((left, right)) => left.checked_cmp(right, operator),
                    None => Ok(left.len().cmp(&right.len())),
                }
            }
            _ => Err(create_error(format_args!(
                "`{operator}` cannot compare {} with {}",
                self.get_type(),
                other.get_type()
            ))),
        }
    }

    fn get_type(&self) -> Type {
        match self {
            Self::Null => Type::Null,
            Self::Boolean(_) => Type::Boolean,
            Self::Number(_) => Type::Number,
            Self::Text(_) => Type::Text,
            Self::List(_) => Type::List,
            Self::Map(_) => Type::Map,
        }
    }
}

#[derive(Clone)]
pub struct TextKey {
    /// A time is normalized to UTC with a fixed width, so that it also has a consistent order among other text.
    text: Arc<str>,
    kind: TextKind,
}

impl TextKey {
    fn new(text: Arc<str>) -> Self {
        match classify_text(&text) {
            kind @ (TextKind::Date(times) | TextKind::Time(times)) => Self {
                text: format!("{:.9}Z", times.utc).into(),
                kind,
            },
            kind => Self { text, kind },
        }
    }

    /// Reads a date as midnight at the offset of the time with which it is compared.
    fn compare_in_zone(&self, other: &Self) -> Ordering {
        match (self.kind, other.kind) {
            (TextKind::Date(left), TextKind::Time(right)) | (TextKind::Time(left), TextKind::Date(right)) => {
                left.local.cmp(&right.local)
            }
            _ => self.cmp(other),
        }
    }

    fn checked_cmp(&self, other: &Self, operator: &str) -> Result<Ordering, Error> {
        let ambiguous = match (self.kind, other.kind) {
            (TextKind::Plain, _) | (_, TextKind::Plain) => return Ok(self.cmp(other)),
            (TextKind::AmbiguousTime, _) => self,
            (_, TextKind::AmbiguousTime) => other,
            _ => return Ok(self.compare_in_zone(other)),
        };
        Err(create_error(format_args!(
            "`{operator}` cannot compare {:?}, whose zone does not identify an offset; use a numeric UTC offset",
            ambiguous.text
        )))
    }
}

impl Ord for TextKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.text.cmp(&other.text)
    }
}

impl PartialOrd for TextKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for TextKey {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Eq for TextKey {}

#[derive(Clone)]
pub struct NumberKey(Value);

impl Ord for NumberKey {
    fn cmp(&self, other: &Self) -> Ordering {
        compare_numbers(&self.0, &other.0)
    }
}

impl PartialOrd for NumberKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for NumberKey {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for NumberKey {}

/// Evaluates `left OPERATOR right` for a comparison or membership operator.
pub fn evaluate_comparison(state: &State, left: &Value, operator: &str, right: &Value) -> Result<bool, Error> {
    let meter = &mut FuelMeter::default();
    let is_satisfied = match operator {
        "==" => return are_values_equal(state, meter, left, right),
        "!=" => return Ok(!are_values_equal(state, meter, left, right)?),
        "in" => return contains_item(state, meter, right, left),
        "not in" => return Ok(!contains_item(state, meter, right, left)?),
        "<" => Ordering::is_lt,
        "<=" => Ordering::is_le,
        ">" => Ordering::is_gt,
        ">=" => Ordering::is_ge,
        _ => return Err(create_error(format_args!("`{operator}` is not a comparison operator"))),
    };
    let left = ComparisonKey::new(state, meter, left)?;
    let right = ComparisonKey::new(state, meter, right)?;
    left.checked_cmp(&right, operator).map(is_satisfied)
}

/// A constant-time test that avoids building the keys of most unequal values.
fn may_values_be_equal(left: &Value, right: &Value) -> bool {
    match Type::from_value(left) {
        left_type if left_type != Type::from_value(right) => false,
        Type::List | Type::Map => left.len().zip(right.len()).is_none_or(|(left, right)| left == right),
        _ => true,
    }
}

fn are_values_equal(state: &State, meter: &mut FuelMeter, left: &Value, right: &Value) -> Result<bool, Error> {
    if !may_values_be_equal(left, right) {
        return Ok(false);
    }
    let left = ComparisonKey::new(state, meter, left)?;
    let right = ComparisonKey::new(state, meter, right)?;
    Ok(left.is_equivalent(&right))
}

fn contains_item(state: &State, meter: &mut FuelMeter, container: &Value, item: &Value) -> Result<bool, Error> {
    match (Type::from_value(container), Type::from_value(item)) {
        (Type::Text, Type::Text) => {
            meter.charge_item(state, container)?;
            Ok(container
                .as_str()
                .zip(item.as_str())
                .is_some_and(|(text, part)| text.contains(part)))
        }
        (Type::Map, _) => Ok(super::access::find_item(container, item).is_some()),
        (Type::List, _) => {
            let key = ComparisonKey::new(state, meter, item)?;
            for candidate in container.try_iter()? {
                meter.charge_item(state, &candidate)?;
                if may_values_be_equal(item, &candidate)
                    && key.is_equivalent(&ComparisonKey::new(state, meter, &candidate)?)
                {
                    return Ok(true);
                }
            }
            Ok(false)
        }
        (container, item) => Err(create_error(format_args!(
            "`in` cannot search for {item} in {container}"
        ))),
    }
}
