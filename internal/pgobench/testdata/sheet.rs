//! A small spreadsheet in Rust: it prints, scans, parses and evaluates formulas, and keeps
//! the cells in the standard library's collections.
//!
//!     sheet ROUNDS    prints a checksum that every build must agree on

use std::collections::BTreeMap;
use std::fmt::Write;
use std::iter::Peekable;
use std::vec::IntoIter;

struct Random(u64);

impl Random {
    fn below(&mut self, n: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % n
    }
}

fn write_formula(text: &mut String, random: &mut Random, row: u64, depth: u32) {
    for term in 0..1 + random.below(4) {
        if term > 0 {
            text.push_str([" + ", " + ", " + ", " - ", " * "][random.below(5) as usize]);
        }
        match random.below(10) {
            0 if depth < 3 => {
                text.push('(');
                write_formula(text, random, row, depth + 1);
                text.push(')');
            }
            1..=5 if row > 0 => write!(text, "row{}", random.below(row)).unwrap(),
            _ => write!(text, "{}", random.below(10000)).unwrap(),
        }
    }
}

#[derive(PartialEq)]
enum Token {
    Number(i64),
    Name(String),
    Sign(char),
}

fn scan(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        tokens.push(match first {
            '0'..='9' => Token::Number(rest[..word].parse().unwrap()),
            _ if word > 0 => Token::Name(rest[..word].to_string()),
            _ => Token::Sign(first),
        });
        rest = rest[word.max(1)..].trim_start();
    }
    tokens
}

type Cells = BTreeMap<String, i64>;

trait Formula {
    fn value(&self, cells: &Cells) -> i64;
}

impl Formula for i64 {
    fn value(&self, _: &Cells) -> i64 {
        *self
    }
}

impl Formula for String {
    fn value(&self, cells: &Cells) -> i64 {
        cells[self]
    }
}

struct Operation(Box<dyn Formula>, char, Box<dyn Formula>);

impl Formula for Operation {
    fn value(&self, cells: &Cells) -> i64 {
        let (left, right) = (self.0.value(cells), self.2.value(cells));
        match self.1 {
            '+' => left.wrapping_add(right),
            '-' => left.wrapping_sub(right),
            _ => left.wrapping_mul(right),
        }
    }
}

type Tokens = Peekable<IntoIter<Token>>;

/// Parses operands that are joined by the first set of signs. Later sets bind more tightly.
fn parse(tokens: &mut Tokens, signs: &[&str]) -> Box<dyn Formula> {
    if signs.is_empty() {
        return parse_operand(tokens);
    }
    let mut left = parse(tokens, &signs[1..]);
    while let Some(Token::Sign(sign)) = tokens.next_if(|t| matches!(t, Token::Sign(s) if signs[0].contains(*s))) {
        left = Box::new(Operation(left, sign, parse(tokens, &signs[1..])));
    }
    left
}

const SIGNS: &[&str] = &["+-", "*"];

fn parse_operand(tokens: &mut Tokens) -> Box<dyn Formula> {
    match tokens.next() {
        Some(Token::Number(number)) => Box::new(number),
        Some(Token::Name(name)) => Box::new(name),
        Some(Token::Sign('(')) => {
            let inner = parse(tokens, SIGNS);
            assert!(tokens.next() == Some(Token::Sign(')')));
            inner
        }
        _ => panic!("an operand is missing"),
    }
}

fn round(random: &mut Random) -> i64 {
    let mut cells = Cells::new();
    for row in 0..3000 {
        let mut text = String::new();
        write_formula(&mut text, random, row, 0);
        let value = parse(&mut scan(&text).into_iter().peekable(), SIGNS).value(&cells);
        cells.insert(format!("row{}", row), value % 1_000_003);
    }
    let mut ranked: Vec<_> = cells.iter().collect();
    ranked.sort_by_key(|&(name, value)| (value, name));
    ranked.iter().step_by(7).map(|&(name, value)| value + name.len() as i64).sum()
}

fn main() {
    let rounds: u32 = std::env::args().nth(1).and_then(|n| n.parse().ok()).expect("usage: sheet ROUNDS");
    let mut random = Random(1);
    println!("{}", (0..rounds).map(|_| round(&mut random)).sum::<i64>());
}
