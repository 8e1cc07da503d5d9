//! The end of what a process printed.

const KEPT_BYTES: usize = 8 << 10;
const KEPT_LINES: usize = 40;

#[derive(Default)]
pub(super) struct Tail(Vec<u8>);

impl Tail {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        if self.0.len() > 2 * KEPT_BYTES {
            self.0.drain(..self.0.len() - KEPT_BYTES);
        }
    }

    pub(super) fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.0[self.0.len().saturating_sub(KEPT_BYTES)..]);
        let lines: Vec<&str> = text.trim_end().lines().collect();
        lines[lines.len().saturating_sub(KEPT_LINES)..].join("\n")
    }
}
