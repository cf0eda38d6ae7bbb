//! The parameter types of a filter or a test. Every call is checked here, also one made by `map` or `select`.

use super::error::create_error;
use super::number::to_operand;
use super::output::to_text;
use super::types::Type;
use crate::json::{MAX_EXCERPT_BYTES, truncate_text};
use crate::suggestion::suggest;
use minijinja::value::{Kwargs, from_args};
use minijinja::{Error, State, Value};

/// The length to which an unknown name is truncated in an error message.
const MAX_UNKNOWN_NAME_BYTES: usize = 100;

/// The values that a parameter accepts.
#[derive(Clone, Copy, PartialEq)]
pub enum ParameterType {
    /// Any value, or an undefined one.
    AnyOrUndefined,
    Any,
    /// Text. A number or a boolean is converted to its text.
    Text,
    Number,
    Integer,
    /// A boolean. A number is true unless it is 0.
    Boolean,
    List,
    Map,
    /// A list, or a map as the list of its keys.
    Collection,
    /// A collection, or text as the list of its characters.
    Iterable,
    /// Text, or a number of seconds since the Unix epoch.
    Time,
}

impl ParameterType {
    /// Converts `value`, or returns `None` if its type is not accepted.
    fn convert_value(self, value: &Value) -> Result<Option<Value>, Error> {
        Ok(match (self, Type::from_value(value)) {
            (Self::Text, Type::Number | Type::Boolean) => Some(to_text(value)?),
            (Self::Integer, Type::Number) => to_operand(value.clone())?.as_i64().map(Value::from),
            (Self::Boolean, Type::Boolean | Type::Number) => Some(value.is_true().into()),
            (Self::Any | Self::AnyOrUndefined, _)
            | (Self::Text | Self::Iterable | Self::Time, Type::Text)
            | (Self::Number | Self::Time, Type::Number)
            | (Self::List | Self::Collection | Self::Iterable, Type::List)
            | (Self::Map | Self::Collection | Self::Iterable, Type::Map) => Some(value.clone()),
            _ => None,
        })
    }

    fn get_description(self) -> &'static str {
        match self {
            Self::Any | Self::AnyOrUndefined => "a value",
            Self::Text => "text",
            Self::Number => "a number",
            Self::Integer => "an integer",
            Self::Boolean => "a boolean",
            Self::List | Self::Collection => "a list",
            Self::Map => "a map",
            Self::Iterable => "text, a list or a map",
            Self::Time => "a time",
        }
    }
}

struct Parameter {
    name: &'static str,
    parameter_type: ParameterType,
    is_required: bool,
}

pub struct Signature {
    pub name: &'static str,
    subject: ParameterType,
    parameters: Vec<Parameter>,
    is_variadic: bool,
    /// `None` selects minijinja's built-in filter of the same name.
    function: Option<Value>,
}

impl Signature {
    /// `function` receives the subject and then every parameter by position. An omitted one is undefined.
    pub fn new(name: &'static str, subject: ParameterType, function: Value) -> Self {
        Self {
            function: Some(function),
            ..Self::from_builtin(name, subject)
        }
    }

    /// Declares a filter that minijinja implements.
    pub fn from_builtin(name: &'static str, subject: ParameterType) -> Self {
        Self {
            name,
            subject,
            parameters: Vec::new(),
            is_variadic: false,
            function: None,
        }
    }

    pub fn with_required(mut self, name: &'static str, parameter_type: ParameterType) -> Self {
        self.parameters.push(Parameter {
            name,
            parameter_type,
            is_required: true,
        });
        self
    }

    pub fn with_optional(mut self, name: &'static str, parameter_type: ParameterType) -> Self {
        self.parameters.push(Parameter {
            name,
            parameter_type,
            is_required: false,
        });
        self
    }

    /// Passes the arguments after the subject to the function unchecked.
    pub fn with_variadic_arguments(self) -> Self {
        Self {
            is_variadic: true,
            ..self
        }
    }

    pub fn accepts_undefined_subject(&self) -> bool {
        self.subject == ParameterType::AnyOrUndefined
    }

    pub fn call_function(&self, state: &mut State, subject: &Value, arguments: &[Value]) -> Result<Value, Error> {
        // A subject is undefined only on the left of `default` or `is defined`, which then handles it.
        if subject.is_undefined() && !self.accepts_undefined_subject() {
            return Ok(Value::UNDEFINED);
        }
        let mut bound = vec![self.convert_argument(subject, self.subject, None)?];
        if self.is_variadic {
            bound.extend_from_slice(arguments);
        } else {
            self.bind_arguments(arguments, &mut bound)?;
        }
        let result = match &self.function {
            Some(function) => function.call(state, &bound)?,
            None => state.apply_filter(self.name, &bound)?,
        };
        // minijinja marks escaped text as safe, and would not escape it again.
        Ok(if result.is_safe() {
            result.as_str().into()
        } else {
            result
        })
    }

    fn bind_arguments(&self, arguments: &[Value], bound: &mut Vec<Value>) -> Result<(), Error> {
        let (positional, keywords): (&[Value], Kwargs) = from_args(arguments)?;
        if positional.len() > self.parameters.len() {
            let name = self.name;
            let maximum = self.parameters.len();
            return Err(create_error(format_args!(
                "too many arguments for `{name}`, which takes at most {maximum}"
            )));
        }
        let unbound = &self.parameters[positional.len()..];
        let is_unexpected = |keyword: &&str| unbound.iter().all(|parameter| parameter.name != *keyword);
        if let Some(keyword) = keywords.args().find(is_unexpected) {
            return Err(create_error(format_args!(
                "unknown or repeated argument `{keyword}` for `{}`",
                self.name
            )));
        }
        for (index, parameter) in self.parameters.iter().enumerate() {
            let &Parameter {
                name,
                parameter_type,
                is_required,
            } = parameter;
            let argument = positional.get(index).or_else(|| keywords.peek::<&Value>(name).ok());
            bound.push(match argument {
                None if is_required => {
                    return Err(create_error(format_args!(
                        "`{}` requires the argument `{name}`",
                        self.name
                    )));
                }
                None => Value::UNDEFINED,
                Some(argument) if argument.is_none() && !is_required => argument.clone(),
                Some(argument) => self.convert_argument(argument, parameter_type, Some(name))?,
            });
        }
        Ok(())
    }

    fn convert_argument(
        &self,
        argument: &Value,
        parameter_type: ParameterType,
        parameter: Option<&str>,
    ) -> Result<Value, Error> {
        parameter_type.convert_value(argument)?.ok_or_else(|| {
            let location = parameter.map(|name| format!(" for `{name}`")).unwrap_or_default();
            let actual = match Type::from_value(argument) {
                Type::Number if parameter_type == ParameterType::Integer => {
                    truncate_text(&argument.to_string(), MAX_EXCERPT_BYTES)
                }
                actual => actual.to_string(),
            };
            create_error(format_args!(
                "`{}` expects {}{location}, not {actual}",
                self.name,
                parameter_type.get_description()
            ))
        })
    }
}

/// The filters, or the tests, that an expression may name.
pub struct SignatureTable {
    /// `filter` or `test`.
    pub noun: &'static str,
    pub signatures: Vec<Signature>,
    /// Pairs of an alternative name and the name of a signature.
    pub aliases: &'static [(&'static str, &'static str)],
}

impl SignatureTable {
    /// Returns the signature whose name or alias is `name`. The error suggests a similar name.
    pub fn get_signature(&self, name: &str) -> Result<&Signature, String> {
        let canonical_name = match self.aliases.iter().find(|(alias, _)| *alias == name) {
            Some((_, canonical_name)) => canonical_name,
            None => name,
        };
        if let Some(signature) = self
            .signatures
            .iter()
            .find(|signature| signature.name == canonical_name)
        {
            return Ok(signature);
        }
        let known_names = self.signatures.iter().map(|signature| signature.name);
        Err(describe_unknown_name(self.noun, name, known_names))
    }

    /// Returns the name of the minijinja filter that calls `signature`.
    pub fn get_internal_name(&self, signature: &Signature) -> String {
        format!("_{}_{}", self.noun, signature.name)
    }
}

pub fn describe_unknown_name<'a>(noun: &str, name: &str, known_names: impl Iterator<Item = &'a str>) -> String {
    let message = format!("there is no {noun} `{}`", truncate_text(name, MAX_UNKNOWN_NAME_BYTES));
    match suggest(name, known_names) {
        Some(suggestion) => format!("{message}; {suggestion}"),
        None => message,
    }
}
