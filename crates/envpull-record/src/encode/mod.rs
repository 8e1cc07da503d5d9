//! Turns pictures into PNG, GIF and MP4, a frame at a time.

mod gif;
#[cfg(feature = "video")]
mod mp4;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use envpull_base::Result;
use envpull_base::error::IoContext;
use tempfile::NamedTempFile;

use super::files::{draft, publish};
use super::image::{Image, Size};
use super::media::Video;
use super::scale::fitted;

/// The kind of file that a video is saved as. The default is MP4 where it is compiled in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum VideoFormat {
    /// H.264 in MP4. Needs the cargo feature `video`.
    #[cfg(feature = "video")]
    #[default]
    Mp4,
    /// GIF, with up to 256 colours in a frame and up to 50 frames a second.
    #[cfg_attr(not(feature = "video"), default)]
    Gif,
}

impl VideoFormat {
    pub(super) fn extension(self) -> &'static str {
        match self {
            #[cfg(feature = "video")]
            Self::Mp4 => "mp4",
            Self::Gif => "gif",
        }
    }
}

enum Encoder<W: Write> {
    #[cfg(feature = "video")]
    Mp4(Box<mp4::Mp4Encoder<W>>),
    Gif(gif::GifEncoder<W>),
}

/// An encoder whose size is that of the first frame.
struct SizedEncoder<W: Write> {
    encoder: Encoder<W>,
    size: Size,
}

impl<W: Write> SizedEncoder<W> {
    fn new(out: W, format: VideoFormat, size: Size, fps: f64) -> io::Result<Self> {
        let encoder = match format {
            #[cfg(feature = "video")]
            VideoFormat::Mp4 => Encoder::Mp4(Box::new(mp4::Mp4Encoder::new(out, size, fps)?)),
            VideoFormat::Gif => Encoder::Gif(gif::GifEncoder::new(out, size, fps)?),
        };
        Ok(Self { encoder, size })
    }

    fn add(&mut self, image: &Image) -> io::Result<()> {
        let image = fitted(image, self.size);
        match &mut self.encoder {
            #[cfg(feature = "video")]
            Encoder::Mp4(encoder) => encoder.add(&image),
            Encoder::Gif(encoder) => encoder.add(&image),
        }
    }

    fn finish(self) -> io::Result<W> {
        match self.encoder {
            #[cfg(feature = "video")]
            Encoder::Mp4(encoder) => encoder.finish(),
            Encoder::Gif(encoder) => encoder.finish(),
        }
    }
}

/// A video on its way to the disk. It gets its name only once it is whole.
pub(super) struct VideoFile {
    stream: SizedEncoder<BufWriter<NamedTempFile>>,
    format: VideoFormat,
    stem: String,
    /// Where it is meant to go, for errors.
    path: PathBuf,
}

impl VideoFile {
    pub(super) fn create(
        folder: &Path,
        stem: &str,
        format: VideoFormat,
        size: Size,
        fps: f64,
    ) -> Result<Self> {
        let path = folder.join(format!("{stem}.{}", format.extension()));
        let stream = SizedEncoder::new(BufWriter::new(draft(folder)?), format, size, fps);
        Ok(Self { stream: stream.doing("write", &path)?, format, stem: stem.into(), path })
    }

    pub(super) fn add(&mut self, image: &Image) -> Result<()> {
        self.stream.add(image).doing("write", &self.path)
    }

    pub(super) fn finish(self) -> Result<PathBuf> {
        let file = self.stream.finish().and_then(|out| Ok(out.into_inner()?));
        publish(file.doing("write", &self.path)?, &self.stem, self.format.extension())
    }
}

pub(super) fn gif(video: &Video) -> io::Result<Vec<u8>> {
    let size = video.frames()[0].size();
    let mut stream = SizedEncoder::new(Vec::new(), VideoFormat::Gif, size, video.fps())?;
    video.frames().iter().try_for_each(|frame| stream.add(frame))?;
    stream.finish()
}

pub(super) fn png(image: &Image) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, image.width() as u32, image.height() as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(image.pixels())?;
    writer.finish()?;
    Ok(bytes)
}
