//! Writes results as JSON Lines, with media in files of their own.

use std::path::Path;

use envpull_base::Result;
use envpull_sdk::{Array, DType, Value};
use serde_json::{Value as Json, json};

use super::media_writer::{Media, MediaWriter};
use super::{joined, wall_time};
use crate::files::{Appender, FORMAT, writable_folder};
use crate::{Entry, Results};

/// Appends a line to `results.jsonl` for each call.
///
/// The line is in the file when the call returns. Images and videos are encoded on another thread and
/// saved under `media/`, and the line names their files. Dropping the logger waits for them.
#[derive(Debug)]
pub struct JsonLogger {
    file: Appender,
    media: MediaWriter,
}

impl JsonLogger {
    /// Opens or creates `results.jsonl` in `folder`, which is created if need be.
    pub fn create(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = writable_folder(folder.as_ref())?;
        let file = Appender::lines(&folder.join("results.jsonl"), "results")?;
        Ok(Self { file, media: MediaWriter::new(folder) })
    }

    /// Logs `results` at `step`. If earlier media could not be saved, this says so after it has
    /// written its own line.
    pub fn log(&mut self, results: &Results, step: u64) -> Result<()> {
        let results = self.convert("", results, step)?;
        let line =
            json!({ "format": FORMAT, "step": step, "time": wall_time(), "results": results });
        self.file.append(format!("{line}\n").as_bytes())?;
        self.media.check()
    }

    /// Waits until all media is saved.
    pub fn flush(&mut self) -> Result<()> {
        self.media.flush()
    }

    /// The file of lines.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    fn convert(&mut self, parent: &str, results: &Results, step: u64) -> Result<Json> {
        let entry = |(key, entry): (&str, &Entry)| {
            let name = joined(parent, key);
            let json = match entry {
                Entry::Value(value) => plain(value, |_| Json::Null),
                Entry::Histogram(numbers) => json!(numbers),
                Entry::Image(image) => {
                    json!({ "image": self.media.save(&name, step, Media::Image(image.clone()))? })
                }
                Entry::Video(video) => {
                    json!({ "video": self.media.save(&name, step, Media::Video(video.clone()))? })
                }
                Entry::Group(results) => self.convert(&name, results, step)?,
            };
            Ok((key.to_owned(), json))
        };
        results.iter().map(entry).collect::<Result<_>>().map(Json::Object)
    }
}

/// `value` as any JSON reader takes it: arrays are nested lists, and what is not finite is null.
/// What JSON has no form for is left to `other`.
pub(crate) fn plain(value: &Value, other: fn(&Value) -> Json) -> Json {
    let plain = |value| plain(value, other);
    match value {
        Value::Bool(flag) => json!(flag),
        Value::Int(number) => json!(number),
        Value::Float(number) => json!(number),
        Value::Text(text) => json!(text),
        Value::List(items) | Value::Tuple(items) => items.iter().map(plain).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (key, plain(value))).collect(),
        Value::Array(array) if array.is_empty() => json!([]),
        Value::Array(array) => nested(array, array.shape(), 0),
        Value::Null => Json::Null,
        _ => other(value),
    }
}

fn nested(array: &Array, shape: &[usize], index: usize) -> Json {
    match (shape, array.dtype()) {
        ([count, inner @ ..], _) => {
            (0..*count).map(|item| nested(array, inner, index * count + item)).collect()
        }
        (_, DType::Bool) => json!(array.integer_at(index) != 0),
        (_, dtype) if dtype.is_float() => json!(array.float_at(index)),
        _ => json!(array.integer_at(index)),
    }
}
