//! Statistics, video, logs and the scoreboard.

mod image;
mod media;
mod results;

pub use image::Image;
pub use media::Video;
pub use results::{Entry, Results};
