use std::fs::File;
use std::path::Path;

use envpull::record::{RecordVideo, VideoFormat, VideoOptions};
use envpull::{Autoreset, ErrorKind, Options, RenderMode, Reset};

use crate::{counters, names};

fn drawing() -> Options {
    Options::new().render_mode(RenderMode::RgbArray)
}

fn gifs() -> VideoOptions {
    VideoOptions::new().format(VideoFormat::Gif)
}

/// The episode and step that each changed pixel of each frame shows.
fn moments(path: &Path) -> Vec<Vec<(u8, u8)>> {
    let mut options = gif::DecodeOptions::new();
    options.set_color_output(gif::ColorOutput::RGBA);
    let frames = options.read_info(File::open(path).unwrap()).unwrap().into_iter();
    let pixels =
        |frame: gif::Frame| frame.buffer.chunks(4).map(|rgba| (rgba[1], rgba[0])).collect();
    frames.map(Result::unwrap).map(pixels).collect()
}

#[test]
fn a_video_ends_on_the_last_frame_before_any_autoreset() {
    for mode in [Autoreset::NextStep, Autoreset::SameStep, Autoreset::Disabled] {
        let folder = tempfile::tempdir().unwrap();
        let mut envs = counters(2, drawing().autoreset(mode));
        let mut video = RecordVideo::new(&mut envs, &folder, gifs().member(1)).unwrap();
        let mut saved = Vec::new();
        envs.reset(0).unwrap();
        video.observe(&mut envs).unwrap();
        for _ in 0..15 {
            let mask = vec![true, envs.step([1, 0]).unwrap().truncated()[1]];
            saved.extend(video.observe(&mut envs).unwrap());
            if mode == Autoreset::Disabled {
                envs.reset(Reset::new().mask(mask)).unwrap();
                saved.extend(video.observe(&mut envs).unwrap());
            }
        }
        assert_eq!(video.finish().unwrap(), None);
        assert_eq!(names(folder.path()), ["rl-video-episode-0.gif", "rl-video-episode-1.gif"]);
        for episode in [0, 1] {
            let expected: Vec<_> = (0..=5).map(|time| [(episode, time)]).collect();
            assert_eq!(moments(&saved[usize::from(episode)]), expected, "{mode:?}");
        }
    }
}

#[test]
fn a_grid_shows_each_members_final_frame() {
    let folder = tempfile::tempdir().unwrap();
    let mut envs = counters(2, drawing().autoreset(Autoreset::SameStep));
    let mut video = RecordVideo::new(&mut envs, &folder, gifs().grid(2, 1)).unwrap();
    envs.reset(0).unwrap();
    video.observe(&mut envs).unwrap();
    for actions in [[0, 1], [0, 0]] {
        envs.step(actions).unwrap();
        video.observe(&mut envs).unwrap();
    }
    drop(video);
    let expected = [[(0, 0), (0, 0)], [(0, 1), (0, 1)], [(0, 2), (1, 1)]];
    assert_eq!(moments(&folder.path().join("rl-video-episode-0.gif")), expected);
}

#[test]
fn a_member_that_steps_alone_is_filmed_only_when_it_steps() {
    let folder = tempfile::tempdir().unwrap();
    let mut envs = counters(2, drawing());
    let options = gifs().step_trigger(|step| step == 1).video_length(1);
    let mut video = RecordVideo::new(&mut envs, &folder, options).unwrap();
    envs.reset(0).unwrap();
    video.observe(&mut envs).unwrap();
    for row in [0, 1, 1, 0, 1, 0, 0] {
        envs.send(&[row], [0]).unwrap();
        envs.recv(1).unwrap();
        video.observe(&mut envs).unwrap();
    }
    assert_eq!(moments(&folder.path().join("rl-video-step-1.gif")), [[(0, 2)], [(0, 3)]]);
}

#[test]
fn no_render_mode_is_an_error_with_its_remedy() {
    let folder = tempfile::tempdir().unwrap();
    let error = RecordVideo::new(&mut counters(1, Options::new()), &folder, gifs()).err().unwrap();
    assert_eq!(error.kind(), ErrorKind::Record);
    assert!(error.hint().unwrap().contains("rgb_array"));
}
