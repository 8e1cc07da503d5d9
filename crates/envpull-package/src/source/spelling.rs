//! What the parsers of a source's parts share.

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str};

/// What would end a path inside a source.
pub(super) const DELIMITERS: &AsciiSet =
    &CONTROLS.add(b' ').add(b'%').add(b'@').add(b'#').add(b'?').add(b'&');

/// A value, or why the text is not one.
pub(super) type Parsed<T> = Result<T, String>;

pub(super) fn subdirectory(encoded: &str) -> Parsed<Option<String>> {
    let path = decode(encoded)?;
    let parts: Vec<_> = path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
    if parts.contains(&"..") || path.starts_with('/') {
        return Err("its subdirectory leads out of the repository".into());
    }
    Ok((!parts.is_empty()).then(|| parts.join("/")))
}

pub(super) fn decode(encoded: &str) -> Parsed<String> {
    match percent_decode_str(encoded).decode_utf8() {
        Ok(text) if !text.contains(char::is_control) => Ok(text.into()),
        _ => Err("a `%` code in it stands for no printable character".into()),
    }
}

pub(super) fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}
