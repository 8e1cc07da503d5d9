//! Values as they are typed on a command line: Python's literals, and JSON's.

use std::fmt;
use std::str::FromStr;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::{Map, Value};

use super::spec::Wrapper;

/// The deepest nesting. Well below [`Value::MAX_DEPTH`], since a lock adds levels of its own.
pub(super) const MAX_DEPTH: usize = 24;

/// Reads `KEY=VALUE`. A value that is no literal, and does not start like one, is text.
pub fn kwarg(text: &str) -> Result<(String, Value)> {
    let usage = |why: String| Error::new(ErrorKind::Usage, format!("`{text}` {why}"));
    let pair = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
    let (key, typed) = pair
        .filter(|(key, _)| !key.is_empty())
        .ok_or_else(|| usage("is not of the form KEY=VALUE".into()))?;
    let mut reader = Parser(typed);
    match reader.value(0).and_then(|value| reader.end().map(|()| value)) {
        Ok(value) => Ok((key.into(), value)),
        Err(why) if typed.starts_with(['[', '(', '{', '"', '\'']) => {
            Err(usage(format!("has {why}")))
        }
        Err(_) => Ok((key.into(), typed.into())),
    }
}

/// Reads `module:Name` or `module:Name(ARGS)`, where the arguments are Python literals.
impl FromStr for Wrapper {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        read_wrapper(text.trim()).map_err(|why| {
            Error::new(ErrorKind::Usage, format!("the wrapper `{text}` has {why}"))
                .with_hint("write it like module:Name or module:Name('text', size=3)")
        })
    }
}

/// `value` as text that reads back as it.
pub(crate) fn print(value: &Value) -> String {
    let joined = |items: &[Value]| items.iter().map(print).collect::<Vec<_>>().join(", ");
    match value {
        Value::List(items) => format!("[{}]", joined(items)),
        Value::Tuple(items) if items.len() == 1 => format!("({},)", joined(items)),
        Value::Tuple(items) => format!("({})", joined(items)),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| format!("{key:?}: {}", print(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// The form that [`FromStr`] reads.
impl fmt::Display for Wrapper {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let named = self.kwargs.iter().map(|(key, value)| format!("{key}={}", print(value)));
        let arguments: Vec<_> = self.args.iter().map(print).chain(named).collect();
        write!(formatter, "{}({})", self.entry, arguments.join(", "))
    }
}

/// A value, or what is wrong with the text.
type Reading<T> = Result<T, String>;

fn read_wrapper(text: &str) -> Reading<Wrapper> {
    let (entry, call) = text.split_at(text.find('(').unwrap_or(text.len()));
    let is_path = |path: &str| path.split('.').all(is_name);
    if !entry
        .trim_end()
        .split_once(':')
        .is_some_and(|(module, name)| is_path(module) && is_path(name))
    {
        return Err("no module:Name at its start".into());
    }
    let mut wrapper = Wrapper { entry: entry.trim_end().into(), ..Wrapper::default() };
    let mut reader = Parser(call);
    if reader.take("(") {
        reader.items(")", |reader| {
            match reader.0.split_once('=').filter(|(key, _)| is_name(key.trim())) {
                Some((key, _)) if wrapper.kwargs.get(key.trim()).is_some() => {
                    return Err(format!("`{}` twice", key.trim()));
                }
                Some((key, rest)) => {
                    reader.0 = rest;
                    wrapper.kwargs.insert(key.trim(), reader.value(0)?);
                }
                None if wrapper.kwargs.is_empty() => wrapper.args.push(reader.value(0)?),
                None => return Err("a plain argument after a named one".into()),
            }
            Ok(())
        })?;
    }
    reader.end().map(|()| wrapper)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|letter: char| !letter.is_numeric())
        && text.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
}

/// The text that is still to be read.
struct Parser<'a>(&'a str);

impl Parser<'_> {
    fn take(&mut self, mark: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn end(&self) -> Reading<()> {
        if self.0.trim().is_empty() { Ok(()) } else { Err(self.unexpected("nothing more")) }
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.0.trim().chars().take(20).collect::<String>() {
            rest if rest.is_empty() => format!("its end where {wanted} should be"),
            rest => format!("`{rest}` where {wanted} should be"),
        }
    }

    /// Reads up to `close`, and tells whether there was a comma.
    fn items(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Reading<()>,
    ) -> Reading<bool> {
        let mut has_comma = false;
        while !self.take(close) {
            item(self)?;
            if self.take(",") {
                has_comma = true;
            } else if !self.0.starts_with(close) {
                return Err(self.unexpected(&format!("`,` or `{close}`")));
            }
        }
        Ok(has_comma)
    }

    fn value(&mut self, depth: usize) -> Reading<Value> {
        if depth > MAX_DEPTH {
            return Err(format!("more than the limit of {MAX_DEPTH} levels of nesting"));
        }
        let mut items = Vec::new();
        let mut push = |reader: &mut Self| reader.value(depth + 1).map(|item| items.push(item));
        if self.take("[") {
            self.items("]", &mut push)?;
            Ok(Value::List(items))
        } else if self.take("(") {
            let has_comma = self.items(")", &mut push)?;
            Ok(if has_comma || items.is_empty() { Value::Tuple(items) } else { items.remove(0) })
        } else if self.take("{") {
            let mut map = Map::new();
            self.items("}", |reader| match (reader.value(depth + 1)?, reader.take(":")) {
                (Value::Text(key), true) => {
                    reader.value(depth + 1).map(|value| map.insert(key, value))
                }
                _ => Err("a dict entry that is not of the form 'key': value".into()),
            })?;
            Ok(map.into())
        } else if let Some(quote) = ["'", "\""].into_iter().find(|quote| self.take(quote)) {
            self.text(quote).map(Value::Text)
        } else {
            self.word()
        }
    }

    fn word(&mut self) -> Reading<Value> {
        let end = self.0.find(|letter: char| letter.is_whitespace() || ",:)]}".contains(letter));
        let (word, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
        let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
        let is_number = unsigned
            .starts_with(|letter: char| letter.is_ascii_digit() || letter == '.')
            || ["inf", "nan", "Infinity", "NaN"].contains(&unsigned);
        let digits = word.replace('_', "");
        let value = match word {
            "None" | "null" => Some(Value::Null),
            "True" | "true" => Some(true.into()),
            "False" | "false" => Some(false.into()),
            // A whole number that does not fit must not become a rounded one.
            _ if unsigned.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
                && is_number =>
            {
                digits
                    .parse()
                    .map(Value::Int)
                    .or_else(|_| digits.parse::<u64>().map(Into::into))
                    .ok()
            }
            _ if is_number => digits.parse().map(Value::Float).ok(),
            _ => None,
        };
        let value = value.ok_or_else(|| self.unexpected("a value (text goes in quotes)"))?;
        self.0 = rest;
        Ok(value)
    }

    fn text(&mut self, quote: &str) -> Reading<String> {
        let mut text = String::new();
        loop {
            let end = self.0.find(|letter| letter == '\\' || quote.contains(letter));
            let (plain, rest) = self.0.split_at(end.ok_or("a quote that is never closed")?);
            text.push_str(plain);
            self.0 = &rest[1..];
            if rest.starts_with(quote) {
                return Ok(text);
            }
            text.push(self.escape().ok_or("a `\\` that starts no known escape")?);
        }
    }

    fn escape(&mut self) -> Option<char> {
        let (name, rest) = self.0.split_at_checked(1)?;
        self.0 = rest;
        let (digits, rest) = match name {
            "n" => return Some('\n'),
            "t" => return Some('\t'),
            "r" => return Some('\r'),
            "0" => return Some('\0'),
            "\\" | "'" | "\"" | "/" => return name.chars().next(),
            "x" => rest.split_at_checked(2)?,
            // The braces are how envpull itself prints a value.
            "u" if rest.starts_with('{') => rest[1..].split_once('}')?,
            "u" => rest.split_at_checked(4)?,
            "U" => rest.split_at_checked(8)?,
            _ => return None,
        };
        self.0 = rest;
        char::from_u32(u32::from_str_radix(digits, 16).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use envpull_sdk::Rng;

    use super::*;

    fn value(text: &str) -> Value {
        kwarg(&format!("key={text}")).unwrap().1
    }

    #[test]
    fn python_and_json_spell_the_same_values() {
        let map = Map::new().with("a", vec![Value::Null, true.into(), (-1.5e3).into()]);
        assert_eq!(value("{'a': [None, True, -1_500.0,]}"), map.clone().into());
        assert_eq!(value(r#"{"\u0061":[null,true,-1.5e3]}"#), map.into());
        assert_eq!(value("(1,)"), Value::Tuple(vec![1.into()]));
        assert_eq!(value("(1)"), 1.into());
    }

    #[test]
    fn a_bare_word_is_text_and_a_broken_literal_is_an_error() {
        for text in ["8x8", "maps/a b.txt", "a=b", "1.2.3", "infinity", ""] {
            assert_eq!(value(text), text.into());
        }
        for text in ["key=[1, 2", "key='open", "key=[word]", "key", "=1"] {
            assert_eq!(kwarg(text).unwrap_err().kind(), ErrorKind::Usage, "{text}");
        }
    }

    #[test]
    fn a_wrapper_has_plain_and_named_arguments() {
        let wrapper: Wrapper = " a.b:C ('x=1', size = (2, 3)) ".parse().unwrap();
        assert_eq!((&*wrapper.entry, &wrapper.args), ("a.b:C", &vec!["x=1".into()]));
        assert_eq!(wrapper.kwargs, Map::new().with("size", Value::Tuple(vec![2.into(), 3.into()])));
        for text in ["C", "a:C(minimal)", "a:C(x=1, 2)", "a:C(x=1, x=2)", "a:C() 1", "a:C("] {
            assert!(text.parse::<Wrapper>().is_err(), "{text}");
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        let error = kwarg(&format!("key={}", "[".repeat(100_000))).unwrap_err();
        assert!(error.message().ends_with("levels of nesting"));
    }

    #[test]
    fn whatever_is_read_prints_as_text_that_reads_the_same() {
        let pieces = [
            "[", "]", "(", ")", "{", "}", ",", ":", "'", "\"", "\\", "u", "é", "\u{1b}", "1", "-",
            ".", " ", "None",
        ];
        let mut rng = Rng::new(0);
        for _ in 0..50_000 {
            let text: String = (0..rng.integers(0, 8)).map(|_| *rng.choice(&pieces)).collect();
            let _ = format!("a:B({text})").parse::<Wrapper>();
            if let Ok((_, read)) = kwarg(&format!("key={text}")) {
                assert_eq!(value(&print(&read)), read, "{text}");
            }
        }
    }
}
