//! Callbacks, and the metrics that come of them.

use std::sync::mpsc::{Sender, channel};

use envpull::record::{Entry, Image, Results};
use envpull::sample::{Callbacks, Episode, Policy, Sample, SampleBatch, Sampler};
use envpull::{Array, Frame, Options, RenderMode, Result};

use crate::{counters, idle, make, number};

fn entry<'a>(results: &'a Results, group: &str, key: &str) -> &'a Entry {
    let Some(Entry::Group(group)) = results.get(group) else { panic!("{group} is no group") };
    group.get(key).unwrap()
}

struct Diary(Sender<String>);

impl Diary {
    fn note(&self, event: &str, episode: &Episode) -> Result<()> {
        let Some(Frame::Pixels(frame)) = episode.frame() else { panic!("there is no frame") };
        let (seen, action, reward) = (episode.observation(), episode.action(), episode.reward());
        let (length, total, pixel) = (episode.length(), episode.total_reward(), frame.bytes()[0]);
        self.0
            .send(format!("{event} {length}: {action} {seen} {reward} {total} pixel {pixel}"))
            .unwrap();
        Ok(())
    }
}

impl Callbacks for Diary {
    fn on_episode_start(&mut self, episode: &mut Episode) -> Result<()> {
        self.note("start", episode)
    }

    fn on_episode_step(&mut self, episode: &mut Episode) -> Result<()> {
        self.note("step", episode)
    }

    fn on_episode_end(&mut self, episode: &mut Episode) -> Result<()> {
        self.note("end", episode)
    }

    fn on_sample_end(&mut self, sample: &mut Sample, _: &mut Vec<Sample>) -> Result<()> {
        self.0.send(format!("sample {}", sample["p"].rows())).unwrap();
        Ok(())
    }
}

#[test]
fn callbacks_run_in_order_and_see_the_last_frame_before_a_reset() {
    let (diary, entries) = channel();
    let options = Options::new().kwarg("length", 2).render_mode(RenderMode::RgbArray);
    let builder = Sampler::builder(make("test/Counter-v0", 1, options)).policy("p", idle);
    let builder = builder.render(true).callbacks(Diary(diary)).rollout_fragment_length(3);
    let mut sampler = builder.build().unwrap();
    sampler.sample().unwrap();
    let expected = [
        "start 0: null [0.0] 0 0 pixel 0",
        "step 1: 0 [1.0] 2 2 pixel 1",
        "step 2: 0 [2.0] 2 4 pixel 2",
        "end 2: 0 [2.0] 2 4 pixel 2",
        "start 0: null [0.0] 0 0 pixel 0",
        "step 1: 0 [1.0] 2 2 pixel 1",
        "sample 3",
    ];
    assert_eq!(entries.try_iter().collect::<Vec<_>>(), expected);
    let metrics = sampler.metrics().take();
    for phase in ["raw_obs_processing", "inference", "action_processing", "env_wait", "env_render"]
    {
        assert!(number(&metrics, &format!("sampler_perf/mean_{phase}_ms")) > 0.0, "{phase}");
    }
}

struct Collector;

fn marker(mark: i64) -> Sample {
    let mut batch = SampleBatch::new(1);
    batch.insert("mark", Array::vector(&[mark])).unwrap();
    [("extra", batch)].into_iter().collect()
}

impl Callbacks for Collector {
    fn on_episode_end(&mut self, episode: &mut Episode) -> Result<()> {
        let env = episode.env_id() as f64;
        episode.set_metric("place", -1.0);
        episode.set_metric("place", env);
        episode.set_histogram("places", vec![env, env + 0.5]);
        episode.set_media("view", Image::new(&Array::new(&[1, 1, 1], &[env as u8]).unwrap())?);
        episode.add_extra_sample(marker(env as i64));
        Ok(())
    }

    fn on_sample_end(&mut self, sample: &mut Sample, extra: &mut Vec<Sample>) -> Result<()> {
        extra.push(marker(9));
        sample.get_mut("p").unwrap().slice_mut("rewards").map(|rewards| rewards.fill(7.0f32))
    }
}

#[test]
fn what_callbacks_add_reaches_the_metrics_and_the_samples() {
    let builder = counters(2, 3).policy("p", idle).callbacks(Collector).clip_rewards(1.0);
    let mut sampler = builder.rollout_fragment_length(3).build().unwrap();
    assert_eq!(sampler.sample().unwrap()["p"].slice::<f32>("rewards").unwrap(), [7.0; 6]);
    let marks =
        sampler.by_ref().take(3).map(|extra| extra.unwrap()["extra"].slice("mark").unwrap()[0]);
    assert_eq!(marks.collect::<Vec<i64>>(), [0, 1, 9]);

    let metrics = sampler.metrics().take();
    let custom =
        ["min", "mean", "max"].map(|of| number(&metrics, &format!("custom_metrics/place_{of}")));
    assert_eq!(custom, [0.0, 0.5, 1.0]);
    assert_eq!(
        entry(&metrics, "hist_stats", "places"),
        &Entry::Histogram(vec![0.0, 0.5, 1.0, 1.5])
    );
    assert_eq!(entry(&metrics, "hist_stats", "episode_reward"), &Entry::Histogram(vec![6.0, 6.0]));
    assert!(
        matches!(entry(&metrics, "episode_media", "view"), Entry::Image(view) if view.pixels()[0] == 1)
    );
    assert_eq!(number(&sampler.metrics().take(), "episodes_this_iter"), 0.0);
}

struct AgentRewards(Sender<(String, f64)>);

impl Callbacks for AgentRewards {
    fn on_episode_end(&mut self, episode: &mut Episode) -> Result<()> {
        assert_eq!(episode.agent_rewards().map(|own| own.1).sum::<f64>(), episode.total_reward());
        episode
            .agent_rewards()
            .for_each(|(agent, reward)| self.0.send((agent.into(), reward)).unwrap());
        Ok(())
    }
}

#[test]
fn metrics_have_the_rewards_of_each_agent_and_policy() {
    let (sender, rewards) = channel();
    let builder = Sampler::builder(make("test/Party-v0", 3, Options::new())).seed(1);
    let builder = builder.policy("ant", idle).policy("bee", idle).policy("cat", idle);
    let mut sampler = builder.callbacks(AgentRewards(sender)).build().unwrap();
    sampler.sample().unwrap();
    let metrics = sampler.metrics().take();
    let cats: Vec<_> = rewards.try_iter().filter(|own| own.0 == "cat").map(|own| own.1).collect();
    assert!(cats.len() > 10 && (cats.len() as f64) < number(&metrics, "episodes_this_iter"));
    let mean = cats.iter().sum::<f64>() / cats.len() as f64;
    assert_eq!(number(&metrics, "agent_reward_mean/cat"), mean);
    assert_eq!(number(&metrics, "policy_reward_mean/cat"), mean);
    assert_eq!(entry(&metrics, "hist_stats", "agent_cat_reward"), &Entry::Histogram(cats));
}

#[test]
fn metrics_report_whole_games_where_episodes_are_lives() {
    for (restarts, games, length) in [(false, 2.0, 12.0), (true, 6.0, 4.0)] {
        let envs = make("test/Arcade-v0", 1, Options::new().kwarg("restarts", restarts));
        let builder = Sampler::builder(envs).policy("p", idle).rollout_fragment_length(25);
        let mut sampler = builder.build().unwrap();
        assert_eq!(sampler.sample().unwrap()["p"].trajectories().count(), 7);
        let metrics = sampler.metrics().take();
        let keys = ["episodes_this_iter", "episode_len_mean", "episode_reward_mean"];
        assert_eq!(keys.map(|key| number(&metrics, key)), [games, length, length / 2.0]);
    }
}

#[test]
fn a_policy_postprocesses_its_trajectories() {
    struct Returns;
    impl Policy for Returns {
        fn act(&mut self, _: &SampleBatch, _: &mut SampleBatch) -> Result<()> {
            Ok(())
        }

        fn postprocess(&mut self, batch: &mut SampleBatch) -> Result<()> {
            let rewards = batch.slice::<f32>("rewards")?;
            let to_come =
                batch.trajectories().flat_map(|rows| rows.clone().map(move |row| row..rows.end));
            let returns: Vec<f32> = to_come.map(|rows| rewards[rows].iter().sum()).collect();
            batch.insert("returns", Array::vector(&returns))
        }
    }
    let mut sampler =
        counters(1, 3).policy("p", Returns).rollout_fragment_length(5).build().unwrap();
    assert_eq!(
        sampler.sample().unwrap()["p"].slice::<f32>("returns").unwrap(),
        [6.0, 4.0, 2.0, 4.0, 2.0]
    );
}
