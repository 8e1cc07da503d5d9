//! H.264 in fragmented MP4. A plain MP4 has an index of all its frames, which would have to wait
//! in memory; here a fragment goes to the file as soon as it is full.

use std::borrow::Cow;
use std::io::{self, Write};

use muxide::codec::h264::{annexb_to_avcc, extract_avc_config};
use muxide::fragmented::{FragmentConfig, FragmentedMuxer};
use openh264::OpenH264API;
use openh264::encoder::{
    Complexity, EncoderConfig, FrameRate, FrameType, IntraFramePeriod, RateControlMode, VuiConfig,
};
use openh264::formats::{RgbSliceU8, YUVBuffer};

use crate::image::{Image, Size};
use crate::scale::{at_most, resized};

/// OpenH264's limits.
const MIN_SIDE: usize = 16;
const MAX_SIZE: Size = (3840, 2160);
/// The frames in a fragment, which begins with a key frame.
const FRAGMENT: usize = 120;
const TICKS_PER_FRAME: u64 = 1000;

pub(super) struct Mp4Encoder<W> {
    out: W,
    h264: openh264::encoder::Encoder,
    /// The size of the picture itself, before it is padded.
    size: Size,
    planes: YUVBuffer,
    fps: f64,
    /// Made at the first frame, whose parameter sets it needs.
    muxer: Option<FragmentedMuxer>,
    waiting: Vec<EncodedFrame>,
    written: u64,
}

struct EncodedFrame {
    annex_b: Vec<u8>,
    is_key: bool,
}

impl<W: Write> Mp4Encoder<W> {
    pub(super) fn new(out: W, size: Size, fps: f64) -> io::Result<Self> {
        // Constant quality, and every frame kept: the defaults are those of a video call.
        let config = EncoderConfig::new()
            .rate_control_mode(RateControlMode::Off)
            .skip_frames(false)
            .scene_change_detect(false)
            .adaptive_quantization(false)
            .background_detection(false)
            .complexity(Complexity::Low)
            .num_threads(1)
            .max_frame_rate(FrameRate::from_hz(fps.clamp(1.0, 60.0) as f32))
            .intra_frame_period(IntraFramePeriod::from_num_frames(FRAGMENT as u32))
            .vui(VuiConfig::bt601());
        let h264 = openh264::encoder::Encoder::with_api_config(OpenH264API::from_source(), config);
        let size = encodable(size);
        let planes = YUVBuffer::new(padded_side(size.0), padded_side(size.1));
        let h264 = h264.map_err(io::Error::other)?;
        Ok(Self { out, h264, size, planes, fps, muxer: None, waiting: Vec::new(), written: 0 })
    }

    pub(super) fn add(&mut self, image: &Image) -> io::Result<()> {
        let scaled = (image.size() != self.size).then(|| resized(image, self.size));
        let image = padded(scaled.as_ref().unwrap_or(image));
        self.planes.read_rgb8(RgbSliceU8::new(image.pixels(), image.size()));
        let encoded = self.h264.encode(&self.planes).map_err(io::Error::other)?;
        let is_key = encoded.frame_type() == FrameType::IDR;
        self.waiting.push(EncodedFrame { annex_b: encoded.to_vec(), is_key });
        // The muxer tells a frame's duration from its neighbour's time, so the last fragment must
        // not be left with only one.
        if self.waiting.len() == FRAGMENT + 2 { self.write_fragment(FRAGMENT) } else { Ok(()) }
    }

    pub(super) fn finish(mut self) -> io::Result<W> {
        self.write_fragment(self.waiting.len())?;
        Ok(self.out)
    }

    fn write_fragment(&mut self, count: usize) -> io::Result<()> {
        let mut muxer = self.muxer.take().map_or_else(|| self.write_header(), Ok)?;
        for EncodedFrame { annex_b, is_key } in self.waiting.drain(..count) {
            let time = self.written * TICKS_PER_FRAME;
            let sample = annexb_to_avcc(&annex_b);
            muxer.write_video(time, time, &sample, is_key).map_err(io::Error::other)?;
            self.written += 1;
        }
        self.out.write_all(&self.muxer.insert(muxer).flush_segment().unwrap_or_default())
    }

    fn write_header(&mut self) -> io::Result<FragmentedMuxer> {
        let sets = self.waiting.first().and_then(|sample| extract_avc_config(&sample.annex_b));
        let sets = sets.ok_or_else(|| io::Error::other("the encoder gave no parameter sets"))?;
        let [width, height] = [self.size.0, self.size.1].map(|side| padded_side(side) as u32);
        let timescale = (self.fps * TICKS_PER_FRAME as f64).round() as u32;
        let config = FragmentConfig::new(width, height, timescale);
        let muxer = FragmentedMuxer::new(FragmentConfig { sps: sets.sps, pps: sets.pps, ..config });
        let mut muxer = muxer.map_err(io::Error::other)?;
        self.out.write_all(&muxer.init_segment())?;
        Ok(muxer)
    }
}

/// `size`, enlarged by a whole factor if it is too small, and shrunk if it is too large.
fn encodable((width, height): Size) -> Size {
    let factor = MIN_SIDE.div_ceil(width.min(height));
    let bounds = if width >= height { MAX_SIZE } else { (MAX_SIZE.1, MAX_SIZE.0) };
    at_most((width * factor, height * factor), bounds)
}

fn padded_side(side: usize) -> usize {
    side.next_multiple_of(2).max(MIN_SIDE)
}

/// Colour is stored for two by two pixels, so an odd side repeats its last pixel.
fn padded(image: &Image) -> Cow<'_, Image> {
    let size = (padded_side(image.width()), padded_side(image.height()));
    if size == image.size() {
        return Cow::Borrowed(image);
    }
    let mut whole = Image::black(size);
    for (index, target) in whole.pixels_mut().chunks_mut(size.0 * 3).enumerate() {
        let row = image.row(index.min(image.height() - 1));
        let (inside, outside) = target.split_at_mut(row.len());
        inside.copy_from_slice(row);
        outside.chunks_mut(3).for_each(|pixel| pixel.copy_from_slice(&row[row.len() - 3..]));
    }
    Cow::Owned(whole)
}
