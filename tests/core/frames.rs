//! What the core environments draw.

use envpull::{Batch, Options, VecEnv};
use envpull_sdk::{Array, Frame, RenderMode, Rng};

use crate::{ids, make};

fn pixels(envs: &mut VecEnv, row: usize) -> Array {
    let Frame::Pixels(pixels) = envs.render(row).unwrap() else { panic!("the frame is text") };
    pixels
}

#[test]
fn a_frame_shows_its_own_rows_state_at_a_size_that_video_can_take() {
    for id in ids() {
        let options = Options::new().render_mode(RenderMode::RgbArray);
        let [mut many, mut one] = [18, 1].map(|count| make(id, count, options.clone()).unwrap());
        many.reset(0).unwrap();
        one.reset(17).unwrap();
        let first = pixels(&mut one, 0);
        let &[height, width, 3] = first.shape() else { panic!("{id} draws {:?}", first.shape()) };
        assert!(height >= 256 && width >= 256 && (height | width) % 2 == 0, "{id}");

        let mut actions = Batch::new(&many.description().action_space, 18).unwrap();
        let mut rng = Rng::new(2);
        for _ in 0..7 {
            actions.sample(&mut rng).unwrap();
            many.step(&actions).unwrap();
            one.step(vec![actions.get(17)]).unwrap();
        }
        let later = pixels(&mut one, 0);
        assert!(later.shape() == first.shape() && later != first, "{id} did not change");
        assert!(later == pixels(&mut many, 17), "{id} drew another row");
    }
}

#[test]
fn the_pole_is_drawn_where_the_cart_is() {
    let mut envs =
        make("CartPole-v1", 1, Options::new().render_mode(RenderMode::RgbArray)).unwrap();
    // Half a metre to the right, and leaning half a radian further.
    let options = envpull_sdk::Map::new().with("low", 0.5).with("high", 0.5);
    envs.reset(envpull::Reset::new().options(options)).unwrap();
    let frame = pixels(&mut envs, 0);
    let at = |x: usize, y: usize| &frame.bytes()[(y * 600 + x) * 3..][..3];
    assert_eq!(at(355 + 48, 264 - 88), [0xe8, 0x60, 0x4c]);
    assert_eq!(at(355 - 48, 264 - 88), at(0, 0));
}

fn text(id: &str, actions: &[i64]) -> String {
    let options = Options::new().render_mode(RenderMode::Ansi);
    let mut envs = make(id, 1, options).unwrap();
    envs.reset(0).unwrap();
    for &action in actions {
        envs.step([action]).unwrap();
    }
    let Frame::Text(text) = envs.render(0).unwrap() else { panic!("the frame is pixels") };
    let plain = text.replace("\x1b[7m", "").replace("\x1b[0m", "");
    plain.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

#[test]
fn the_text_ones_draw_for_a_terminal() {
    let lake = "[S] F  F  F\n F  H  F  H\n F  F  F  H\n H  F  F  G\nlast action: none\n";
    assert_eq!(text("FrozenLake-v1", &[]), lake);
    let cliff = " .  .  .  .  .  .  .  .  .  .  .  .
 .  .  .  .  .  .  .  .  .  .  .  .
 . [.] .  .  .  .  .  .  .  .  .  .
 S  C  C  C  C  C  C  C  C  C  C  G
last action: right
";
    assert_eq!(text("CliffWalking-v1", &[0, 1]), cliff);
    // Gymnasium starts in state 314 for this seed.
    let taxi = " R   . | .   .   G
 .   . | .   .   .
[.]  .   .   .   .
 . | .   . | .   .
 Y | .   . | B   .
passenger: at B, going to Y
last action: north
";
    assert_eq!(text("Taxi-v4", &[1]), taxi);
    assert_eq!(text("Blackjack-v1", &[]), "dealer: J ? (10)\nplayer: 7 4 (11)\n");
}
