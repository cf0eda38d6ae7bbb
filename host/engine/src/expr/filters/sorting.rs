//! Filters that order items, or group equal ones.

use crate::expr::access::AttributePath;
use crate::expr::compare::ComparisonKey;
use crate::expr::error::create_error;
use crate::expr::fuel::FuelMeter;
use crate::expr::signature::{ParameterType, Signature};
use crate::expr::types::iterate_pairs;
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{Error, State, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::{cmp::Ordering, sync::Arc};

pub fn declare_filters() -> Vec<Signature> {
    let declare_keyed = |name, function| {
        Signature::new(name, ParameterType::Collection, function)
            .with_optional("case_sensitive", ParameterType::Boolean)
            .with_optional("attribute", ParameterType::Text)
    };
    let declare_extremum = |name, direction| {
        let find = move |state: &State, items: &Value, case_sensitive: Option<bool>, attribute: Option<&str>| {
            let entries = create_entries(state, items, case_sensitive, attribute)?;
            find_extremum(name, entries, direction)
        };
        declare_keyed(name, Value::from_function(find))
    };
    vec![
        Signature::new("dictsort", ParameterType::Map, Value::from_function(sort_map))
            .with_optional("case_sensitive", ParameterType::Boolean)
            .with_optional("by", ParameterType::Text)
            .with_optional("reverse", ParameterType::Boolean),
        Signature::new("groupby", ParameterType::List, Value::from_function(group_items))
            .with_required("attribute", ParameterType::Text)
            .with_optional("default", ParameterType::Any)
            .with_optional("case_sensitive", ParameterType::Boolean),
        declare_extremum("max", Ordering::Greater),
        declare_extremum("min", Ordering::Less),
        Signature::new("sort", ParameterType::Collection, Value::from_function(sort_items))
            .with_optional("reverse", ParameterType::Boolean)
            .with_optional("case_sensitive", ParameterType::Boolean)
            .with_optional("attribute", ParameterType::Text),
        declare_keyed("unique", Value::from_function(remove_duplicates)),
    ]
}

/// Orders text alphabetically, with letter case breaking only ties, unless `case_sensitive` is true.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    folded: Option<ComparisonKey>,
    exact: ComparisonKey,
}

impl SortKey {
    fn new(exact: ComparisonKey, case_sensitive: Option<bool>) -> Self {
        Self {
            folded: (case_sensitive != Some(true)).then(|| exact.fold_case()),
            exact,
        }
    }

    /// Compares in the total order, in which a date is midnight in UTC. Fails if `<` would fail or give the opposite result.
    fn checked_cmp(&self, other: &Self, filter: &str) -> Result<Ordering, Error> {
        let operator_ordering = self.exact.checked_cmp(&other.exact, filter)?;
        if operator_ordering.is_ne() && operator_ordering != self.exact.cmp(&other.exact) {
            return Err(create_error(format_args!(
                "`{filter}` cannot order a date and a time whose order depends on the zone; apply `zone` to the date"
            )));
        }
        Ok(self.cmp(other))
    }
}

struct Entry {
    key: SortKey,
    item: Value,
}

/// Pairs each item with its key. `attribute` may list several paths, separated by commas.
fn create_entries(
    state: &State,
    items: &Value,
    case_sensitive: Option<bool>,
    attribute: Option<&str>,
) -> Result<Vec<Entry>, Error> {
    let paths: Vec<AttributePath> = match attribute {
        Some(attribute) => attribute
            .split(',')
            .map(|path| AttributePath::parse(Some(path.trim())))
            .collect(),
        None => vec![AttributePath::parse(None)],
    };
    let mut meter = FuelMeter::default();
    let create_entry = |item: Value| {
        let mut create_key = |path: &AttributePath| ComparisonKey::new(state, &mut meter, &path.get_value(&item)?);
        let key = match &paths[..] {
            [path] => create_key(path)?,
            _ => ComparisonKey::List(paths.iter().map(create_key).collect::<Result<_, _>>()?),
        };
        Ok(Entry {
            key: SortKey::new(key, case_sensitive),
            item,
        })
    };
    items.try_iter()?.map(create_entry).collect()
}

/// Returns the first entry that no other exceeds in `direction`, or an undefined value if there are none.
fn find_extremum(filter: &str, entries: Vec<Entry>, direction: Ordering) -> Result<Value, Error> {
    let mut entries = entries.into_iter();
    let Some(mut extremum) = entries.next() else {
        return Ok(Value::UNDEFINED);
    };
    for entry in entries {
        if extremum.key.checked_cmp(&entry.key, filter)? == direction.reverse() {
            extremum = entry;
        }
    }
    Ok(extremum.item)
}

/// A stable sort, in either direction.
fn sort_entries(filter: &str, mut entries: Vec<Entry>, reverse: Option<bool>) -> Result<Vec<Value>, Error> {
    match reverse {
        Some(true) => entries.sort_by(|left, right| right.key.cmp(&left.key)),
        _ => entries.sort_by(|left, right| left.key.cmp(&right.key)),
    }
    for [left, right] in entries.array_windows() {
        left.key.checked_cmp(&right.key, filter)?;
    }
    check_order_of_dates(filter, entries.iter())?;
    check_order_of_dates(filter, entries.iter().rev())?;
    Ok(entries.into_iter().map(|entry| entry.item).collect())
}

/// Compares each entry with the last date before it, which need not be adjacent.
fn check_order_of_dates<'a>(filter: &str, entries: impl Iterator<Item = &'a Entry>) -> Result<(), Error> {
    let mut last_date: Option<&SortKey> = None;
    for Entry { key, .. } in entries {
        if key.exact.is_date() {
            last_date = Some(key);
        } else if let Some(date) = last_date {
            date.checked_cmp(key, filter)?;
        }
    }
    Ok(())
}

fn sort_items(
    state: &State,
    items: &Value,
    reverse: Option<bool>,
    case_sensitive: Option<bool>,
    attribute: Option<&str>,
) -> Result<Vec<Value>, Error> {
    let entries = create_entries(state, items, case_sensitive, attribute)?;
    sort_entries("sort", entries, reverse)
}

fn sort_map(
    state: &State,
    map: &Value,
    case_sensitive: Option<bool>,
    by: Option<&str>,
    reverse: Option<bool>,
) -> Result<Vec<Value>, Error> {
    let pair_index = match by.unwrap_or("key") {
        "key" => "0",
        "value" => "1",
        other => {
            let excerpt = truncate_text(other, MAX_EXCERPT_BYTES);
            return Err(create_error(format_args!(
                "`dictsort` expects key or value for `by`, not {excerpt:?}"
            )));
        }
    };
    let pairs: Value = iterate_pairs(map)
        .map(|(key, item)| Value::from(vec![key, item]))
        .collect();
    let entries = create_entries(state, &pairs, case_sensitive, Some(pair_index))?;
    sort_entries("dictsort", entries, reverse)
}

/// Returns the key that decides whether two items are duplicates. Unlike in Jinja, case matters by default.
fn create_identity(
    state: &State,
    meter: &mut FuelMeter,
    value: &Value,
    case_sensitive: Option<bool>,
) -> Result<ComparisonKey, Error> {
    let key = ComparisonKey::new(state, meter, value)?;
    Ok(if case_sensitive == Some(false) {
        key.fold_case()
    } else {
        key
    })
}

fn remove_duplicates(
    state: &State,
    items: &Value,
    case_sensitive: Option<bool>,
    attribute: Option<&str>,
) -> Result<Vec<Value>, Error> {
    let path = AttributePath::parse(attribute);
    let mut meter = FuelMeter::default();
    let mut distinct = Vec::new();
    let mut identities = BTreeSet::new();
    for item in items.try_iter()? {
        let identity = create_identity(state, &mut meter, &path.get_value(&item)?, case_sensitive)?;
        let is_new = identities.insert(identity);
        if is_new {
            distinct.push(item);
        }
    }
    Ok(distinct)
}

fn group_items(
    state: &State,
    items: &Value,
    attribute: &str,
    default: &Value,
    case_sensitive: Option<bool>,
) -> Result<Vec<Value>, Error> {
    let path = AttributePath::parse(Some(attribute));
    let mut meter = FuelMeter::default();
    let mut groups: BTreeMap<SortKey, (Value, Vec<Value>)> = BTreeMap::new();
    for item in items.try_iter()? {
        let grouper = path.get_attribute_or_default(&item, default)?;
        let identity = create_identity(state, &mut meter, &grouper, case_sensitive)?;
        let (_, members) = groups
            .entry(SortKey::new(identity, case_sensitive))
            .or_insert((grouper, Vec::new()));
        members.push(item);
    }
    let to_group = |(grouper, members): (Value, Vec<Value>)| {
        Value::from_object(Group {
            grouper,
            list: members.into(),
        })
    };
    Ok(groups.into_values().map(to_group).collect())
}

/// The pair `[grouper, list]`, whose items can also be read by name.
#[derive(Debug)]
struct Group {
    grouper: Value,
    list: Value,
}

impl Object for Group {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match (key.as_usize(), key.as_str()) {
            (Some(0), _) | (_, Some("grouper")) => Some(self.grouper.clone()),
            (Some(1), _) | (_, Some("list")) => Some(self.list.clone()),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(2)
    }
}
