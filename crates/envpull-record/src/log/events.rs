//! The part of TensorBoard's event format that is written. The tags are those of its
//! `event.proto`, `summary.proto` and `histogram.proto`.

use prost::{Message, Oneof};

#[derive(Message)]
pub(super) struct TfEvent {
    #[prost(double, tag = "1")]
    pub(super) wall_time: f64,
    #[prost(int64, tag = "2")]
    pub(super) step: i64,
    #[prost(string, optional, tag = "3")]
    pub(super) file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    pub(super) summary: Option<Summary>,
}

#[derive(Message)]
pub(super) struct Summary {
    #[prost(message, repeated, tag = "1")]
    pub(super) values: Vec<Tagged>,
}

#[derive(Message)]
pub(super) struct Tagged {
    #[prost(string, tag = "1")]
    pub(super) tag: String,
    #[prost(oneof = "Content", tags = "2, 4, 5")]
    pub(super) content: Option<Content>,
}

#[derive(Oneof)]
pub(super) enum Content {
    #[prost(float, tag = "2")]
    Scalar(f32),
    #[prost(message, tag = "4")]
    Image(EncodedImage),
    #[prost(message, tag = "5")]
    Histogram(HistogramProto),
}

/// A PNG, or a GIF for a video.
#[derive(Message)]
pub(super) struct EncodedImage {
    #[prost(int32, tag = "1")]
    pub(super) height: i32,
    #[prost(int32, tag = "2")]
    pub(super) width: i32,
    #[prost(int32, tag = "3")]
    pub(super) channels: i32,
    #[prost(bytes = "vec", tag = "4")]
    pub(super) bytes: Vec<u8>,
}

#[derive(Message)]
pub(super) struct HistogramProto {
    #[prost(double, tag = "1")]
    pub(super) min: f64,
    #[prost(double, tag = "2")]
    pub(super) max: f64,
    #[prost(double, tag = "3")]
    pub(super) count: f64,
    #[prost(double, tag = "4")]
    pub(super) sum: f64,
    #[prost(double, tag = "5")]
    pub(super) sum_squares: f64,
    /// Each bucket's right edge.
    #[prost(double, repeated, tag = "6")]
    pub(super) limits: Vec<f64>,
    #[prost(double, repeated, tag = "7")]
    pub(super) buckets: Vec<f64>,
}

impl TfEvent {
    /// The event as a TFRecord: its length and its bytes, each followed by a checksum.
    pub(super) fn to_record(&self) -> Vec<u8> {
        let checksum =
            |bytes: &[u8]| crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8);
        let bytes = self.encode_to_vec();
        let length = (bytes.len() as u64).to_le_bytes();
        let [of_length, of_bytes] = [&length[..], &bytes].map(|part| checksum(part).to_le_bytes());
        [&length[..], &of_length, &bytes, &of_bytes].concat()
    }
}
