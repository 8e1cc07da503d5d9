//! The loggers, and the values that they draw.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use envpull::record::{self, Entry, JsonLogger, Results, TensorBoardLogger};
use envpull::{Error, ErrorKind, Frame};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::error::{detached, raise};
use crate::{array, value};

#[pyclass(frozen, module = "envpull._native.record")]
pub(super) struct Image(record::Image);

#[pymethods]
impl Image {
    #[new]
    fn new(tensor: &Bound<'_, PyAny>) -> PyResult<Self> {
        record::Image::new(&array::from_python(tensor)?).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_frame(frame: &Bound<'_, PyAny>) -> PyResult<Self> {
        frame_image(frame).map(Self)
    }

    #[staticmethod]
    fn side_by_side(images: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let images: Vec<_> = images.iter().map(|image| image.get().0.clone()).collect();
        record::Image::side_by_side(&images).map(Self).map_err(raise)
    }
}

pub(super) fn frame_image(frame: &Bound<'_, PyAny>) -> PyResult<record::Image> {
    record::Image::from_frame(&Frame::Pixels(array::from_python(frame)?)).map_err(raise)
}

#[pyclass(frozen, module = "envpull._native.record")]
pub(super) struct Video(record::Video);

#[pymethods]
impl Video {
    #[new]
    fn new(tensor: &Bound<'_, PyAny>, fps: f64) -> PyResult<Self> {
        let video = record::Video::new(&array::from_python(tensor)?);
        video.and_then(|video| video.with_fps(fps)).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn from_frames(frames: Vec<Bound<'_, PyAny>>, fps: f64) -> PyResult<Self> {
        let images = frames.iter().map(frame_image).collect::<PyResult<Vec<_>>>()?;
        let video = record::Video::from_images(images);
        video.and_then(|video| video.with_fps(fps)).map(Self).map_err(raise)
    }

    #[staticmethod]
    fn joined(videos: Vec<Bound<'_, Self>>) -> PyResult<Self> {
        let videos: Vec<_> = videos.iter().map(|video| video.get().0.clone()).collect();
        record::Video::joined(&videos).map(Self).map_err(raise)
    }
}

#[pyclass(frozen, module = "envpull._native.record")]
pub(super) struct Histogram(Vec<f64>);

#[pymethods]
impl Histogram {
    #[new]
    fn new(numbers: &Bound<'_, PyAny>) -> PyResult<Self> {
        let numbers = array::from_python(numbers)?;
        Ok(Self((0..numbers.len()).map(|index| numbers.float_at(index)).collect()))
    }
}

enum Sink {
    TensorBoard(TensorBoardLogger),
    Json(JsonLogger),
}

/// Either logger. Threads that share one take turns.
#[pyclass(frozen, module = "envpull._native.record")]
pub(super) struct Logger {
    sink: Mutex<Option<Sink>>,
    #[pyo3(get)]
    path: PathBuf,
}

#[pymethods]
impl Logger {
    #[staticmethod]
    fn tensorboard(folder: PathBuf) -> PyResult<Self> {
        let logger = TensorBoardLogger::create(folder).map_err(raise)?;
        Ok(Self { path: logger.path().into(), sink: Mutex::new(Some(Sink::TensorBoard(logger))) })
    }

    #[staticmethod]
    fn json(folder: PathBuf) -> PyResult<Self> {
        let logger = JsonLogger::create(folder).map_err(raise)?;
        Ok(Self { path: logger.path().into(), sink: Mutex::new(Some(Sink::Json(logger))) })
    }

    fn log(&self, py: Python<'_>, results: &Bound<'_, PyDict>, step: u64) -> PyResult<()> {
        let results = read(results)?;
        self.with_sink(py, |sink| match sink {
            Some(Sink::TensorBoard(logger)) => logger.log(&results, step),
            Some(Sink::Json(logger)) => logger.log(&results, step),
            None => Err(Error::new(ErrorKind::Closed, "the logger was closed")),
        })
    }

    fn flush(&self, py: Python<'_>) -> PyResult<()> {
        self.with_sink(py, flush)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        self.with_sink(py, |sink| flush(&mut sink.take()))
    }
}

impl Logger {
    fn with_sink(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut Option<Sink>) -> envpull::Result<()> + Send,
    ) -> PyResult<()> {
        detached(py, || work(&mut self.sink.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

fn flush(sink: &mut Option<Sink>) -> envpull::Result<()> {
    if let Some(Sink::Json(logger)) = sink { logger.flush() } else { Ok(()) }
}

/// `results` are as `envpull.record` prepared them, so their depth is limited.
fn read(results: &Bound<'_, PyDict>) -> PyResult<Results> {
    let entry = |(key, object): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let entry = if let Ok(group) = object.cast::<PyDict>() {
            read(group)?.into()
        } else if let Ok(image) = object.cast::<Image>() {
            image.get().0.clone().into()
        } else if let Ok(video) = object.cast::<Video>() {
            video.get().0.clone().into()
        } else if let Ok(histogram) = object.cast::<Histogram>() {
            Entry::Histogram(histogram.get().0.clone())
        } else {
            value::from_python(&object)?.into()
        };
        Ok((key.to_string(), entry))
    };
    results.iter().map(entry).collect()
}
