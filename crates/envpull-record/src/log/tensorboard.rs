//! Writes results as TensorBoard events.

use std::io;
use std::path::Path;

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::Value;

use super::events::{Content, EncodedImage, Summary, Tagged, TfEvent};
use super::histogram::histogram;
use super::{joined, wall_time};
use crate::files::{Appender, token, writable_folder};
use crate::{Entry, Image, Results, encode};

/// The most that protobuf readers take in one message.
const MAX_EVENT: usize = i32::MAX as usize;

/// Writes results to an event file of its own, in the fields that tensorboardX uses.
///
/// Nested names are joined with `/`. Each call is in the file when it returns, so there is nothing
/// to flush or close.
#[derive(Debug)]
pub struct TensorBoardLogger {
    file: Appender,
}

impl TensorBoardLogger {
    /// Starts a new event file in `folder`, which is created if need be.
    pub fn create(folder: impl AsRef<Path>) -> Result<Self> {
        let now = jiff::Timestamp::now();
        // TensorBoard reads a folder's files in the order of their names.
        let (second, fraction) = (now.as_second(), now.subsec_microsecond());
        let name = format!("events.out.tfevents.{second}.{fraction:06}.{}", token());
        let mut file = Appender::create(writable_folder(folder.as_ref())?.join(name))?;
        let file_version = Some("brain.TfEvent:2".into());
        let first = TfEvent { wall_time: wall_time(), step: 0, file_version, summary: None };
        file.append(&first.to_record())?;
        Ok(Self { file })
    }

    /// Logs `results` at `step`.
    pub fn log(&mut self, results: &Results, step: u64) -> Result<()> {
        let too_large = |what: String| Error::new(ErrorKind::Limit, what + " for TensorBoard");
        let step =
            i64::try_from(step).map_err(|_| too_large(format!("step {step} is too large")))?;
        let mut summary = Summary::default();
        add_results(&mut summary, "", results).doing("encode media for", self.path())?;
        let event =
            TfEvent { wall_time: wall_time(), step, file_version: None, summary: Some(summary) };
        let record = event.to_record();
        if record.len() > MAX_EVENT {
            return Err(too_large("results of more than 2 GiB are too large".into()));
        }
        self.file.append(&record)
    }

    /// The event file.
    pub fn path(&self) -> &Path {
        self.file.path()
    }
}

fn add_results(summary: &mut Summary, parent: &str, results: &Results) -> io::Result<()> {
    for (key, entry) in results.iter() {
        let name = joined(parent, key);
        match entry {
            Entry::Value(value) => add_value(summary, &name, value),
            Entry::Histogram(numbers) => add_histogram(summary, &name, numbers),
            Entry::Image(image) => add(summary, &name, picture(image, encode::png(image)?)),
            Entry::Video(video) => {
                add(summary, &name, picture(&video.frames()[0], encode::gif(video)?));
            }
            Entry::Group(results) => add_results(summary, &name, results)?,
        }
    }
    Ok(())
}

fn add_value(summary: &mut Summary, name: &str, value: &Value) {
    let mut numbers = Vec::new();
    if let Value::Map(map) = value {
        map.iter().for_each(|(key, value)| add_value(summary, &joined(name, key), value));
    } else if let Some(number) = number(value) {
        add(summary, name, Content::Scalar(number as f32));
    } else if gather(value, &mut numbers) {
        add_histogram(summary, name, &numbers);
    }
}

fn add_histogram(summary: &mut Summary, name: &str, numbers: &[f64]) {
    if let Some(histogram) = histogram(numbers) {
        add(summary, name, Content::Histogram(histogram));
    }
}

fn add(summary: &mut Summary, name: &str, content: Content) {
    let legal = |letter: char| letter.is_alphanumeric() || "-/_.".contains(letter);
    let tag = name.trim_start_matches('/').replace(|letter| !legal(letter), "_");
    summary.values.push(Tagged { tag, content: Some(content) });
}

fn picture(image: &Image, bytes: Vec<u8>) -> Content {
    let (width, height) = (image.width() as i32, image.height() as i32);
    Content::Image(EncodedImage { height, width, channels: 3, bytes })
}

fn number(value: &Value) -> Option<f64> {
    value.to::<f64>().or_else(|| value.to::<bool>().map(f64::from))
}

/// Adds the numbers in `value`, and says whether it held nothing else.
fn gather(value: &Value, numbers: &mut Vec<f64>) -> bool {
    if let Value::Array(array) = value {
        numbers.extend((0..array.len()).map(|index| array.float_at(index)));
        return true;
    }
    match value.as_items() {
        Some(items) => items.iter().all(|item| gather(item, numbers)),
        None => number(value).map(|number| numbers.push(number)).is_some(),
    }
}
