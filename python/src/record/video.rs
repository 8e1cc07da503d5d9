//! The library's video recorder, filming a Python wrapper.

use std::path::PathBuf;

use envpull::ErrorKind;
use envpull::record::{Image, VideoFormat, VideoOptions};
use envpull_record::FrameSource;
use numpy::PyUntypedArray;
use pyo3::intern;
use pyo3::prelude::*;

use super::log::frame_image;
use crate::error::{raise, refuse};
use crate::shutdown::guard_thread;
use crate::value::kind_of;

#[pyfunction]
pub(super) fn capped_cubic_video_schedule(episode_id: u64) -> bool {
    envpull::record::capped_cubic_video_schedule(episode_id)
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct VideoKeywords {
    video_length: u64,
    name_prefix: String,
    fps: Option<f64>,
    render_fps: f64,
    video_format: String,
    member: usize,
    grid: Option<(u32, u32)>,
}

#[pyclass(module = "envpull._native.record")]
pub(super) struct VideoScheduler(envpull_record::VideoScheduler);

#[pymethods]
impl VideoScheduler {
    #[new]
    fn new(
        folder: PathBuf,
        rows: usize,
        autoreset: &str,
        settings: VideoKeywords,
    ) -> PyResult<Self> {
        let format = match settings.video_format.trim_start_matches('.').to_lowercase().as_str() {
            "mp4" => VideoFormat::Mp4,
            "gif" => VideoFormat::Gif,
            other => {
                let message = format!("video_format must be \"mp4\" or \"gif\", not {other:?}");
                return Err(refuse(ErrorKind::Usage, message));
            }
        };
        let mut options = VideoOptions::new()
            .video_length(settings.video_length)
            .name_prefix(settings.name_prefix)
            .format(format)
            .member(settings.member);
        if let Some(fps) = settings.fps {
            options = options.fps(fps);
        }
        if let Some((width, height)) = settings.grid {
            options = options.grid(width, height);
        }
        let autoreset = super::autoreset(autoreset)?;
        let scheduler = envpull_record::VideoScheduler::new(
            &folder,
            &options,
            rows,
            autoreset,
            settings.render_fps,
        );
        scheduler.map(Self).map_err(raise)
    }

    fn after_reset(&mut self, wrapper: Bound<'_, PyAny>) -> PyResult<()> {
        guard_thread();
        self.0.after_reset(&mut PythonFrames(wrapper)).map_err(|failure| failure.0)
    }

    fn after_step(&mut self, wrapper: Bound<'_, PyAny>) -> PyResult<()> {
        guard_thread();
        self.0.after_step(&mut PythonFrames(wrapper)).map_err(|failure| failure.0)
    }

    fn start(&mut self, name: &str) -> PyResult<()> {
        self.0.start(name).map_err(raise)
    }

    fn stop(&mut self) -> PyResult<()> {
        self.0.stop().map_err(raise)
    }

    fn is_recording(&self) -> bool {
        self.0.is_recording()
    }

    fn members(&self) -> Vec<usize> {
        self.0.members()
    }
}

/// An exception, which passes through the library as it is.
struct Raised(PyErr);

impl From<PyErr> for Raised {
    fn from(exception: PyErr) -> Self {
        Self(exception)
    }
}

impl From<envpull::Error> for Raised {
    fn from(error: envpull::Error) -> Self {
        Self(raise(error))
    }
}

struct PythonFrames<'py>(Bound<'py, PyAny>);

impl FrameSource for PythonFrames<'_> {
    type Error = Raised;

    fn wants_episode(&mut self, episode: u64) -> Result<bool, Raised> {
        Ok(self.0.call_method1(intern!(self.0.py(), "_wants_episode"), (episode,))?.is_truthy()?)
    }

    fn wants_step(&mut self, step: u64) -> Result<bool, Raised> {
        Ok(self.0.call_method1(intern!(self.0.py(), "_wants_step"), (step,))?.is_truthy()?)
    }

    fn has_ended(&mut self, member: usize) -> Result<bool, Raised> {
        Ok(self.0.call_method1(intern!(self.0.py(), "_has_ended"), (member,))?.is_truthy()?)
    }

    fn draw(&mut self, member: usize) -> Result<Option<Image>, Raised> {
        let py = self.0.py();
        let needs_reset = |error: &PyErr| {
            error.value(py).getattr("kind").and_then(|kind| kind.eq("needs-reset")).unwrap_or(false)
        };
        let frame = match self.0.call_method1(intern!(py, "_draw"), (member,)) {
            Err(error) if needs_reset(&error) && self.has_ended(member)? => return Ok(None),
            frame => frame?,
        };
        if !frame.is_instance_of::<PyUntypedArray>() {
            let message = format!("render() gave {}, not an array of pixels", kind_of(&frame));
            return Err(refuse(ErrorKind::Record, message).into());
        }
        Ok(Some(frame_image(&frame)?))
    }

    fn final_frame(&mut self, member: usize) -> Result<Option<Image>, Raised> {
        let frame = self.0.call_method1(intern!(self.0.py(), "_final_frame"), (member,))?;
        Ok((!frame.is_none()).then(|| frame_image(&frame)).transpose()?)
    }
}
