//! Filters that take or build text.

use crate::decimal::Rounding;
use crate::expr::access::{AttributePath, get_item};
use crate::expr::error::create_error;
use crate::expr::fuel::FuelMeter;
use crate::expr::guards::get_operand;
use crate::expr::number::to_decimal;
use crate::expr::output::to_text;
use crate::expr::signature::{ParameterType, Signature};
use crate::expr::types::{Type, iterate_pairs};
use minijinja::value::{Rest, ValueOrKwargs};
use minijinja::{Error, State, Value};

const DEFAULT_FORMAT_PRECISION: u16 = 6;

pub fn declare_filters() -> Vec<Signature> {
    vec![
        Signature::from_builtin("capitalize", ParameterType::Text),
        Signature::from_builtin("escape", ParameterType::Text),
        Signature::new("format", ParameterType::Text, Value::from_function(format_text)).with_variadic_arguments(),
        Signature::from_builtin("indent", ParameterType::Text)
            .with_optional("width", ParameterType::Integer)
            .with_optional("first", ParameterType::Boolean)
            .with_optional("blank", ParameterType::Boolean),
        Signature::new("join", ParameterType::Collection, Value::from_function(join_items))
            .with_optional("d", ParameterType::Text)
            .with_optional("attribute", ParameterType::Text),
        Signature::from_builtin("lines", ParameterType::Text),
        Signature::from_builtin("lower", ParameterType::Text),
        Signature::from_builtin("replace", ParameterType::Text)
            .with_required("old", ParameterType::Text)
            .with_required("new", ParameterType::Text)
            .with_optional("count", ParameterType::Integer),
        Signature::new("split", ParameterType::Text, Value::from_function(split_text))
            .with_optional("sep", ParameterType::Text)
            .with_optional("maxsplit", ParameterType::Integer),
        Signature::from_builtin("title", ParameterType::Text),
        Signature::from_builtin("trim", ParameterType::Text).with_optional("chars", ParameterType::Text),
        Signature::from_builtin("upper", ParameterType::Text),
        Signature::new("urlencode", ParameterType::Any, Value::from_function(encode_for_url)),
    ]
}

fn join_items(state: &State, items: &Value, separator: Option<&str>, attribute: Option<&str>) -> Result<String, Error> {
    let path = AttributePath::parse(attribute);
    let separator = separator.unwrap_or_default();
    let mut parts = Vec::new();
    let mut meter = FuelMeter::default();
    for item in items.try_iter()? {
        let part = to_text(&path.get_value(&item)?)?;
        meter.charge_item(state, &part)?;
        meter.charge_bytes(state, separator.len())?;
        parts.push(part);
    }
    let texts: Vec<&str> = parts.iter().filter_map(Value::as_str).collect();
    Ok(texts.join(separator))
}

fn split_text(state: &mut State, text: Value, separator: Value, split_count: Value) -> Result<Value, Error> {
    if separator.as_str() == Some("") {
        return Err(create_error(
            "the separator of `split` cannot be empty; `list` returns the characters",
        ));
    }
    state.apply_filter("split", &[text, separator, split_count])
}

/// Encodes a scalar as a part of a URL, and a map or a list of pairs as a query string.
fn encode_for_url(state: &mut State, value: &Value) -> Result<String, Error> {
    let pairs: Vec<(Value, Value)> = match Type::from_value(value) {
        Type::Map => iterate_pairs(value).collect(),
        Type::List => value.try_iter()?.map(|item| to_pair(&item)).collect::<Result<_, _>>()?,
        _ => return encode_scalar(state, value),
    };
    let mut parameters = Vec::new();
    let mut meter = FuelMeter::default();
    for (name, value) in pairs {
        let name = encode_scalar(state, &name)?;
        // As in the `query` of `http`, a list repeats the parameter, and null omits it.
        let values: Vec<Value> = if Type::from_value(&value) == Type::List {
            value.try_iter()?.collect()
        } else {
            vec![value]
        };
        for value in values.iter().filter(|value| !value.is_none()) {
            let parameter = format!("{name}={}", encode_scalar(state, value)?);
            meter.charge_bytes(state, parameter.len())?;
            parameters.push(parameter);
        }
    }
    Ok(parameters.join("&"))
}

fn to_pair(item: &Value) -> Result<(Value, Value), Error> {
    if Type::from_value(item) != Type::List || item.len() != Some(2) {
        return Err(create_error(
            "`urlencode` expects each item of a list to be a pair, [name, value]",
        ));
    }
    Ok((item.get_item_by_index(0)?, item.get_item_by_index(1)?))
}

fn encode_scalar(state: &mut State, value: &Value) -> Result<String, Error> {
    match Type::from_value(value) {
        Type::Text | Type::Number | Type::Boolean => {
            Ok(state.apply_filter("urlencode", &[to_text(value)?])?.to_string())
        }
        other => Err(create_error(format_args!("`urlencode` cannot encode {other}"))),
    }
}

/// One conversion specification of a printf format, such as `%05.1f` or `%(name)s`.
struct Specification<'a> {
    name: Option<&'a str>,
    /// The index that follows its `%`.
    start: usize,
    precision: Option<u16>,
    conversion: char,
}

impl Specification<'_> {
    fn convert_argument(&self, argument: &Value) -> Result<Value, Error> {
        match self.conversion {
            's' => to_text(argument),
            'c' if argument.as_str().is_some() => Ok(argument.clone()),
            conversion => Ok(self.round_operand(get_operand(argument.clone(), &format!("%{conversion}"))?)),
        }
    }

    /// Rounds the decimal digits, as the filter `round` does. printf rounds the binary value, and so 2.675 to 2.67.
    fn round_operand(&self, operand: Value) -> Value {
        let precision = i64::from(self.precision.unwrap_or(DEFAULT_FORMAT_PRECISION));
        let rounded = match self.conversion {
            _ if operand.is_integer() => return operand,
            'f' | 'F' => to_decimal(&operand).round_to_precision(precision, Rounding::HalfEven),
            'e' | 'E' => to_decimal(&operand).round_significant(precision + 1),
            'g' | 'G' => to_decimal(&operand).round_significant(precision.max(1)),
            _ => return operand,
        };
        rounded.to_f64().into()
    }
}

/// Finds the specifications in `format`. minijinja reports the malformed ones.
fn parse_specifications(format: &str) -> Vec<Specification<'_>> {
    let mut specifications = Vec::new();
    let mut rest = format;
    while let Some((_, specification)) = rest.split_once('%') {
        let start = format.len() - specification.len();
        let named = specification.strip_prefix('(').and_then(|named| named.split_once(')'));
        let name = named.map(|(name, _)| name);
        let unnamed = named.map_or(specification, |(_, unnamed)| unnamed);
        let options_length = unnamed.find(|character| !"#0123456789-+ .hlL".contains(character));
        let (options, remainder) = unnamed.split_at(options_length.unwrap_or(unnamed.len()));
        let precision = options
            .split_once('.')
            .map(|(_, digits)| match digits.trim_end_matches(['h', 'l', 'L']) {
                "" => 0,
                digits => digits.parse().unwrap_or(u16::MAX),
            });
        let mut characters = remainder.chars();
        let conversion = characters.next().filter(|&conversion| conversion != '%');
        if let Some(conversion) = conversion {
            specifications.push(Specification {
                name,
                start,
                precision,
                conversion,
            });
        }
        rest = characters.as_str();
    }
    specifications
}

/// Returns `format` without its names, so that each use of a field can be converted separately.
fn remove_names(format: &str, specifications: &[Specification]) -> String {
    let mut positional = String::new();
    let mut copied_until = 0;
    for Specification { name, start, .. } in specifications {
        positional.push_str(&format[copied_until..*start]);
        copied_until = start + name.map_or(0, |name| name.len() + "()".len());
    }
    positional + &format[copied_until..]
}

/// printf formatting, in which `%s` writes a value as interpolation does and the numeric conversions take only numbers.
fn format_text(state: &mut State, format: &str, arguments: Rest<ValueOrKwargs>) -> Result<Value, Error> {
    let specifications = parse_specifications(format);
    let arguments = arguments.into_values();
    let names: Option<Vec<&str>> = specifications.iter().map(|specification| specification.name).collect();
    let (format, arguments) = match (names, &arguments[..]) {
        (Some(names), [fields]) if !names.is_empty() => {
            let values = names
                .into_iter()
                .map(|name| get_item(fields, &name.into(), "the argument"));
            (remove_names(format, &specifications), values.collect::<Result<_, _>>()?)
        }
        _ => (format.to_owned(), arguments),
    };
    if specifications.len() != arguments.len() {
        let expected = specifications.len();
        let actual = arguments.len();
        return Err(create_error(format_args!(
            "`format` expects one argument for each `%` conversion: {expected}, not {actual}"
        )));
    }
    let mut converted = vec![Value::from(format)];
    let mut meter = FuelMeter::default();
    for (specification, argument) in specifications.iter().zip(&arguments) {
        let argument = specification.convert_argument(argument)?;
        meter.charge_item(state, &argument)?;
        converted.push(argument);
    }
    state.apply_filter("format", &converted)
}
