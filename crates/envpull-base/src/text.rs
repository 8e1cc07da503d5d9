//! Text for people and for names: harmless, short, hashed, or what a misspelt word meant.

use std::borrow::Cow;

use sha2::{Digest, Sha256};

/// `text` with all that a terminal would obey spelt out. Line ends and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    spell_out(text, |letter| letter.escape_default().to_string())
}

/// Like [`printable`], with each such character written as `spell` gives it.
pub fn spell_out(text: &str, spell: impl Fn(char) -> String) -> Cow<'_, str> {
    let reorders = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_obeyed =
        |letter: char| (letter.is_control() && !matches!(letter, '\n' | '\t')) || reorders(letter);
    // Without an early exit, the compiler tests many bytes at once.
    let is_plain = text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'));
    if is_plain || !text.contains(is_obeyed) {
        return text.into();
    }
    let mut safe = String::new();
    for letter in text.replace("\r\n", "\n").chars() {
        if is_obeyed(letter) { safe.push_str(&spell(letter)) } else { safe.push(letter) }
    }
    safe.into()
}

/// The start of `value`, for a message.
pub fn brief(value: &impl std::fmt::Display) -> String {
    let text = value.to_string();
    text.char_indices().nth(100).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Such as `1 build` or `2 builds`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Up to three of `candidates` that `typed` may have meant, likeliest first.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_lowercase();
    let score =
        |candidate: &'a str| (strsim::jaro_winkler(&typed, &candidate.to_lowercase()), candidate);
    let mut scored: Vec<_> =
        candidates.into_iter().map(score).filter(|entry| entry.0 > 0.75).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    scored.into_iter().take(3).map(|entry| entry.1).collect()
}
