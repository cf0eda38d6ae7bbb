//! Bounds the recursion of minijinja's parser before it runs.
//!
//! The parser does not limit prefix operators or `else` chains, and its limit on brackets assumes optimized stack
//! frames. The tokenizer is iterative.

use crate::limits::MAX_EXPRESSION_DEPTH;
use minijinja::machinery::{Token, tokenize};

/// The operators inside one pair of brackets whose right operand the parser may still be reading.
#[derive(Default)]
struct OpenOperators {
    negation_count: usize,
    not_count: usize,
    else_count: usize,
}

impl OpenOperators {
    fn get_total(&self) -> usize {
        self.negation_count + self.not_count + self.else_count
    }

    fn close_prefix_operators(&mut self) {
        self.negation_count = 0;
        self.not_count = 0;
    }
}

/// Whether `source` nests brackets, or right-recursive operators, more than [`MAX_EXPRESSION_DEPTH`] levels deep.
pub fn exceeds_depth_limit(source: &str) -> bool {
    let mut enclosing = Vec::new();
    let mut current = OpenOperators::default();
    for (token, _) in tokenize(source, true, Default::default()).map_while(Result::ok) {
        match token {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => enclosing.push(std::mem::take(&mut current)),
            Token::ParenClose | Token::BracketClose | Token::BraceClose => {
                current = enclosing.pop().unwrap_or_default();
            }
            Token::Comma | Token::Colon => current = OpenOperators::default(),
            Token::Minus => current.negation_count += 1,
            Token::Ident("not") => current.not_count += 1,
            Token::Ident("else") => {
                current.else_count += 1;
                current.close_prefix_operators();
            }
            Token::Ident("and" | "or" | "if") => current.close_prefix_operators(),
            Token::Plus | Token::Mul | Token::Div | Token::Pipe | Token::Tilde => current.negation_count = 0,
            _ => {}
        }
        let operator_depth: usize = enclosing.iter().chain([&current]).map(OpenOperators::get_total).sum();
        if enclosing.len() > MAX_EXPRESSION_DEPTH || operator_depth > MAX_EXPRESSION_DEPTH {
            return true;
        }
    }
    false
}
