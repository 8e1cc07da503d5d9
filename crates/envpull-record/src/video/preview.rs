//! A small copy of one video, for a log that holds its media itself.

use envpull_base::Result;

use crate::media::FPS_RANGE;
use crate::scale::{at_most, fitted};
use crate::{Image, Video};

const MAX_SIDE: usize = 320;
const MAX_FRAMES: usize = 256;

/// Keeps every frame, then every second, and so on, so that it spans a video of any length.
#[derive(Default)]
pub(super) struct Preview {
    frames: Vec<Image>,
    seen: usize,
    halvings: u32,
    is_whole: bool,
}

impl Preview {
    pub(super) fn add(&mut self, image: &Image) {
        if self.is_whole {
            return;
        }
        let number = self.seen;
        self.seen += 1;
        if !number.is_multiple_of(1 << self.halvings) {
            return;
        }
        if self.frames.len() == MAX_FRAMES {
            self.frames = self.frames.drain(..).step_by(2).collect();
            self.halvings += 1;
        }
        self.frames.push(fitted(image, at_most(image.size(), (MAX_SIDE, MAX_SIDE))).into_owned());
    }

    /// Its video has been saved, so later frames are another's.
    pub(super) fn complete(&mut self) {
        self.is_whole = true;
    }

    /// It lasts as long as a video of all its frames at `fps`.
    pub(super) fn into_video(self, fps: f64) -> Result<Option<Video>> {
        let fps = (fps / f64::from(self.halvings).exp2()).max(*FPS_RANGE.start());
        (self.seen > 0).then(|| Video::from_images(self.frames)?.with_fps(fps)).transpose()
    }
}
