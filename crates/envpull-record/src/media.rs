//! Short films that are held in memory to be logged.

use std::sync::Arc;

use envpull_base::{Error, ErrorKind, Result};
use envpull_sdk::Array;

use super::image::{Image, brightness, misshapen};

const DEFAULT_FPS: f64 = 20.0;
pub(super) const FPS_RANGE: std::ops::RangeInclusive<f64> = 0.01..=1000.0;

/// A short film for a logger, at 20 frames a second unless told otherwise. Clones share the frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Video {
    frames: Arc<[Image]>,
    fps: f64,
}

impl Video {
    /// A film from a TCHW array, or from an NTCHW array whose films play at once in a grid.
    /// C is 1, 3 or 4. Floats run from 0 to 1, and integers from 0 to 255.
    pub fn new(array: &Array) -> Result<Self> {
        let (count, length, shape) = match *array.shape() {
            [t, c @ (1 | 3 | 4), h, w] if !array.is_empty() => (1, t, [c, h, w]),
            [n, t, c @ (1 | 3 | 4), h, w] if !array.is_empty() => (n, t, [c, h, w]),
            _ => return Err(misshapen("a video must be NTCHW or TCHW", array)),
        };
        // The grid is tensorboardX's, which rounds the count up to a power of two.
        let rows = 1 << (count.ilog2() / 2);
        let columns = count.next_power_of_two() / rows;
        let (bytes, size) = (brightness(array), shape.iter().product::<usize>());
        let cell = |film: usize, time: usize| {
            Image::from_planes(&bytes[(film * length + time) * size..][..size], shape)
        };
        let frame = |time| {
            if count == 1 {
                return cell(0, time);
            }
            let cells: Result<Vec<_>> = (0..count).map(|film| cell(film, time)).collect();
            Image::tiled(&cells?, columns, rows)
        };
        Self::from_images((0..length).map(frame).collect::<Result<Vec<_>>>()?)
    }

    /// A film of these frames. One whose size differs from the first's is scaled to fit.
    pub fn from_images(frames: impl IntoIterator<Item = Image>) -> Result<Self> {
        let frames: Arc<[Image]> = frames.into_iter().collect();
        if frames.is_empty() {
            return Err(Error::new(ErrorKind::Record, "a video needs at least one frame"));
        }
        Ok(Self { frames, fps: DEFAULT_FPS })
    }

    /// `videos` one after another, at the frame rate of the first.
    pub fn joined(videos: &[Self]) -> Result<Self> {
        let joined = Self::from_images(videos.iter().flat_map(Self::frames).cloned())?;
        joined.with_fps(videos[0].fps)
    }

    /// Sets the frames a second, from 0.01 to 1000.
    pub fn with_fps(self, fps: f64) -> Result<Self> {
        Ok(Self { fps: checked_fps(fps)?, ..self })
    }

    /// The frames, of which there is at least one.
    pub fn frames(&self) -> &[Image] {
        &self.frames
    }

    /// The frames a second.
    pub fn fps(&self) -> f64 {
        self.fps
    }
}

pub(super) fn checked_fps(fps: f64) -> Result<f64> {
    if FPS_RANGE.contains(&fps) {
        return Ok(fps);
    }
    let (least, most) = FPS_RANGE.into_inner();
    Err(Error::new(ErrorKind::Usage, format!("fps must be from {least} to {most}, not {fps}")))
}
