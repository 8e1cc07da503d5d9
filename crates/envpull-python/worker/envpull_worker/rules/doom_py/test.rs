//! gym-doom, from 2017 and unmodified.

use envpull::{Env, Frame, Map, Options, Registry, RenderMode};

use crate::pulled::{self, trajectory};

fn doom() -> Registry {
    pulled::store("doom", |world| {
        let repository = world.repository("github.com/ppaquette/gym-doom");
        repository.copy_from(pulled::source_of("ppaquette-gym-doom", "0.0.6"));
        repository.commit_at("2017-03-17");
        vec!["github.com/ppaquette/gym-doom".into()]
    })
}

fn buttons(env: &mut Env) -> i64 {
    env.call("game.get_available_buttons_size", vec![], Map::new()).unwrap().to().unwrap()
}

#[test]
fn all_ten_ids_play_with_all_their_buttons() {
    let registry = doom();
    let expected = [
        ("DoomBasic", 3),
        ("DoomCorridor", 6),
        ("DoomDeathmatch", 42),
        ("DoomDefendCenter", 3),
        ("DoomDefendLine", 3),
        ("DoomHealthGathering", 3),
        ("DoomMyWayHome", 3),
        ("DoomPredictPosition", 3),
        ("DoomTakeCover", 2),
        ("meta-Doom", 3),
    ];
    for (name, count) in expected {
        let mut env = registry.make(&format!("ppaquette/{name}-v0")).unwrap();
        assert_eq!(env.observation_space().to_string(), "Box(0, 255, (480, 640, 3), uint8)");
        let seen = trajectory(&mut env, 1, 20);
        assert_ne!(seen[0].0, seen[seen.len() - 1].0, "{name}");
        assert_eq!(buttons(&mut env), count, "{name}");
    }
}

#[test]
fn frames_are_in_true_colours_and_seeds_repeat() {
    let options = Options::new().render_mode(RenderMode::RgbArray);
    let mut env = doom().make_with("ppaquette/DoomBasic-v0", &options).unwrap();
    let pixels = env.reset(0).unwrap().observation.as_slice::<u8>().unwrap().to_vec();
    let total =
        |channel: usize| pixels[channel..].iter().step_by(3).map(|&it| u64::from(it)).sum::<u64>();
    // The room is brown, and would be blue with the channels swapped.
    assert!(total(0) > total(2) * 11 / 10, "red {} and blue {}", total(0), total(2));
    assert!(env.render().unwrap() == Frame::rgb(640, 480, &pixels).unwrap());
    assert!(trajectory(&mut env, 5, 30) == trajectory(&mut env, 5, 30));
    assert!(trajectory(&mut env, 5, 30) != trajectory(&mut env, 6, 30));
}

#[test]
fn the_meta_level_goes_on_after_an_ending() {
    let mut env = doom().make("ppaquette/meta-Doom-v0").unwrap();
    for _ in 0..2 {
        env.reset(None).unwrap();
        assert!((0..400).any(|_| env.step([0_i64; 43]).unwrap().terminated));
    }
}

#[test]
fn the_substitution_is_reported_at_pull_and_in_info() {
    let registry = doom();
    let notes = registry.notes("ppaquette/DoomBasic-v0").unwrap().join("\n");
    for text in [pulled::report(&registry), notes] {
        for word in ["vizdoom", "doom-py>=0.0.11", "defend_the_center", "deathmatch", "gym==0.26.2"]
        {
            assert!(text.contains(word), "{word} is not in {text}");
        }
    }
    assert_eq!(registry.spec("ppaquette/DoomBasic-v0").unwrap().group.unwrap(), "Doom");
}

#[test]
fn its_own_wrappers_apply_in_the_worker() {
    let wrapper = |text: &str| format!("ppaquette_gym_doom.wrappers:{text}").parse().unwrap();
    let options = Options::new()
        .wrapper(wrapper("ToDiscrete('minimal')"))
        .wrapper(wrapper("SetResolution('160x120')"));
    let mut env = doom().make_with("ppaquette/DoomBasic-v0", &options).unwrap();
    assert_eq!(env.action_space().to_string(), "Discrete(4)");
    assert_eq!(env.observation_space().to_string(), "Box(0, 255, (120, 160, 3), uint8)");
    env.reset(0).unwrap();
    let mut ammunition =
        || env.step(1).unwrap().info.get("SELECTED_WEAPON_AMMO").unwrap().to::<f64>().unwrap();
    let before = ammunition();
    assert!((0..30).any(|_| ammunition() < before), "action 1 is to shoot");
}
