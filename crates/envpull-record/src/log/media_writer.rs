//! Encodes and saves the JSON logger's media on a thread of its own.

use std::collections::VecDeque;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};
use std::{mem, process, thread};

use envpull_base::error::IoContext;
use envpull_base::{Error, ErrorKind, Result};

use crate::encode::{VideoFile, png};
use crate::files::{draft, publish, slug, token, writable_folder};
use crate::{Image, Video, VideoFormat};

const FOLDER: &str = "media";
/// How many bytes of pixels may wait for the encoder before the caller waits too.
const MAX_WAITING: usize = 512 << 20;

pub(super) enum Media {
    Image(Image),
    Video(Video),
}

#[derive(Debug)]
pub(super) struct MediaWriter {
    folder: PathBuf,
    token: String,
    count: u64,
    thread: Option<Thread>,
    failure: Option<Error>,
}

#[derive(Debug)]
struct Thread {
    jobs: Sender<(String, Media)>,
    outcomes: Receiver<Result<()>>,
    /// The size of each job whose outcome has not been taken, and their sum.
    sizes: VecDeque<usize>,
    waiting: usize,
    process: u32,
}

impl MediaWriter {
    pub(super) fn new(parent: PathBuf) -> Self {
        Self { folder: parent.join(FOLDER), token: token(), count: 0, thread: None, failure: None }
    }

    /// Starts to save `media`, and gives the path that it will have, from the log's folder.
    pub(super) fn save(&mut self, name: &str, step: u64, media: Media) -> Result<String> {
        let (extension, size) = match &media {
            Media::Image(image) => ("png", image.pixels().len()),
            Media::Video(video) => {
                let size = video.frames().iter().map(|frame| frame.pixels().len()).sum();
                (VideoFormat::default().extension(), size)
            }
        };
        self.collect(MAX_WAITING.saturating_sub(size));
        let thread = self.thread.take().map_or_else(|| Thread::start(&self.folder), Ok)?;
        let thread = self.thread.insert(thread);
        let stem = format!("{}-{step}-{}-{}", slug(name), self.token, self.count);
        let path = format!("{FOLDER}/{stem}.{extension}");
        thread.jobs.send((stem, media)).map_err(|_| stopped())?;
        thread.sizes.push_back(size);
        thread.waiting += size;
        self.count += 1;
        Ok(path)
    }

    /// The first failure since the last check.
    pub(super) fn check(&mut self) -> Result<()> {
        self.collect(usize::MAX);
        self.failure.take().map_or(Ok(()), Err)
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        self.collect(0);
        self.check()
    }

    /// Takes the outcomes that are ready, and waits for more while over `allowed` bytes are left.
    fn collect(&mut self, allowed: usize) {
        // A fork copies this value but not the thread, whose jobs are the parent's to finish.
        if let Some(parents) = self.thread.take_if(|thread| thread.process != process::id()) {
            mem::forget(parents);
            self.token = token();
        }
        let Some(thread) = &mut self.thread else { return };
        while let Some(&size) = thread.sizes.front() {
            let outcome = match thread.outcomes.try_recv() {
                Err(TryRecvError::Empty) if thread.waiting <= allowed => return,
                Err(_) => thread.outcomes.recv().unwrap_or_else(|_| Err(stopped())),
                Ok(outcome) => outcome,
            };
            thread.sizes.pop_front();
            thread.waiting -= size;
            self.failure = self.failure.take().or(outcome.err());
        }
    }
}

impl Drop for MediaWriter {
    fn drop(&mut self) {
        self.collect(0);
    }
}

impl Thread {
    fn start(folder: &Path) -> Result<Self> {
        let ((jobs, queue), (report, outcomes)) = (channel::<(String, Media)>(), channel());
        let target = writable_folder(folder)?;
        let work = move || {
            queue
                .into_iter()
                .try_for_each(|(stem, media)| report.send(write(&target, &stem, media)))
        };
        let builder = thread::Builder::new().name("envpull-media".into());
        builder.spawn(work).doing("start a thread to write to", folder)?;
        Ok(Self { jobs, outcomes, sizes: VecDeque::new(), waiting: 0, process: process::id() })
    }
}

fn write(folder: &Path, stem: &str, media: Media) -> Result<()> {
    match media {
        Media::Image(image) => {
            let mut file = draft(folder)?;
            png(&image).and_then(|bytes| file.write_all(&bytes)).doing("write to", folder)?;
            publish(file, stem, "png")?;
        }
        Media::Video(video) => {
            let (format, size) = (VideoFormat::default(), video.frames()[0].size());
            let mut file = VideoFile::create(folder, stem, format, size, video.fps())?;
            video.frames().iter().try_for_each(|frame| file.add(frame))?;
            file.finish()?;
        }
    }
    Ok(())
}

fn stopped() -> Error {
    Error::new(ErrorKind::Record, "the thread that saves media has stopped")
}
