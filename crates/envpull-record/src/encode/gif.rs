//! GIF, in which each frame holds only the rectangle that changed.

use std::io::{self, Write};
use std::ops::Range;

use gif::{DisposalMethod, EncodingError, Frame, Repeat};

use crate::image::{Image, Size};

/// Browsers show a frame with a shorter delay than two hundredths of a second for a whole tenth.
const MAX_FPS: f64 = 50.0;
/// How sparsely the palette samples a frame of more than 256 colours, from 1 to 30.
const SAMPLING: i32 = 10;

pub(super) struct GifEncoder<W: Write> {
    gif: gif::Encoder<W>,
    fps: f64,
    count: u64,
    previous: Option<Image>,
}

impl<W: Write> GifEncoder<W> {
    pub(super) fn new(out: W, (width, height): Size, fps: f64) -> io::Result<Self> {
        let mut gif = gif::Encoder::new(out, width as u16, height as u16, &[]).map_err(as_io)?;
        gif.set_repeat(Repeat::Infinite).map_err(as_io)?;
        Ok(Self { gif, fps: fps.min(MAX_FPS), count: 0, previous: None })
    }

    pub(super) fn add(&mut self, image: &Image) -> io::Result<()> {
        let (columns, rows) = match &self.previous {
            Some(previous) => changed(previous, image),
            None => (0..image.width(), 0..image.height()),
        };
        let part: Vec<&[u8]> =
            rows.clone().map(|row| &image.row(row)[columns.start * 3..columns.end * 3]).collect();
        let (width, height) = (columns.len() as u16, rows.len() as u16);
        // Rounding the moments, not the delays, keeps the whole length right at 30 frames a second.
        let hundredths = |frame: u64| (frame as f64 * 100.0 / self.fps).round();
        let frame = Frame {
            left: columns.start as u16,
            top: rows.start as u16,
            delay: (hundredths(self.count + 1) - hundredths(self.count)) as u16,
            dispose: DisposalMethod::Keep,
            ..Frame::from_rgb_speed(width, height, &part.concat(), SAMPLING)
        };
        self.count += 1;
        self.previous = Some(image.clone());
        self.gif.write_frame(&frame).map_err(as_io)
    }

    pub(super) fn finish(self) -> io::Result<W> {
        self.gif.into_inner().map_err(as_io)
    }
}

/// The columns and rows in which two pictures differ, or one pixel if they do not.
fn changed(before: &Image, after: &Image) -> (Range<usize>, Range<usize>) {
    let mut found: Option<(Range<usize>, Range<usize>)> = None;
    for row in (0..after.height()).filter(|&row| before.row(row) != after.row(row)) {
        let pairs = || before.row(row).iter().zip(after.row(row));
        let left = pairs().position(|(old, new)| old != new).unwrap_or(0) / 3;
        let right = pairs().rposition(|(old, new)| old != new).unwrap_or(0) / 3 + 1;
        let (columns, rows) = found.unwrap_or((left..right, row..row));
        found = Some((columns.start.min(left)..columns.end.max(right), rows.start..row + 1));
    }
    found.unwrap_or((0..1, 0..1))
}

fn as_io(error: EncodingError) -> io::Error {
    match error {
        EncodingError::Io(cause) => cause,
        other => io::Error::other(other),
    }
}
