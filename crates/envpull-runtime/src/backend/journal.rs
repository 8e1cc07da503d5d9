//! All that a Python worker has been asked since `create`, for another worker to play again.

use std::sync::Arc;

use envpull_sdk::Value;

use super::wire;

const MAX_BYTES: usize = 8 << 20;
/// Of all rows together. Playing these again takes from seconds to a minute or two.
const MAX_STEPS: usize = 100_000;
/// A copy shares the full pages with its original.
const PAGE: usize = 16 << 10;

/// Each entry is two `u32` lengths, a message's kind and value, and the inputs in shared memory.
#[derive(Clone, Default)]
pub(super) struct Journal {
    pages: Vec<Arc<[u8]>>,
    last_page: Vec<u8>,
    message: Vec<u8>,
    size: usize,
    steps: usize,
    /// Why it is kept no longer.
    lost: Option<&'static str>,
}

impl Journal {
    #[inline]
    pub(super) fn is_kept(&self) -> bool {
        self.lost.is_none()
    }

    pub(super) fn give_up(&mut self, reason: &'static str) {
        *self = Self { lost: self.lost.or(Some(reason)), ..Self::default() };
    }

    /// Adds a request that plays this many `steps`. `inputs` appends what it reads from memory.
    pub(super) fn add(
        &mut self,
        kind: u8,
        request: &Value,
        steps: usize,
        inputs: impl FnOnce(&mut Vec<u8>),
    ) {
        if !self.is_kept() {
            return;
        }
        let is_encoded = wire::encode(&mut self.message, kind, request).is_ok();
        let (page, start) = (&mut self.last_page, self.message.len() - 4);
        let first = page.len();
        page.extend((start as u32).to_le_bytes());
        page.extend([0; 4]);
        page.extend(&self.message[4..]);
        self.message.clear();
        inputs(page);
        let length = page.len() - first;
        page[first + 4..][..4].copy_from_slice(&((length - 8 - start) as u32).to_le_bytes());
        (self.size, self.steps) = (self.size + length, self.steps + steps);
        if !is_encoded || self.size > MAX_BYTES || self.steps > MAX_STEPS {
            self.give_up("it has played too much to play it again (100,000 steps or 8 MiB)");
        } else if page.len() >= PAGE {
            self.pages.push(page[..].into());
            page.clear();
        }
    }

    /// Every entry, or why there are none.
    pub(super) fn to_bytes(&self) -> Result<Vec<u8>, &'static str> {
        let pages = self.pages.iter().map(|page| &page[..]).chain([&self.last_page[..]]);
        self.lost.map_or_else(|| Ok(pages.collect::<Vec<_>>().concat()), Err)
    }
}
