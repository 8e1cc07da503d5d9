use crate::pulled;

#[test]
fn a_gym_package_has_the_names_of_its_time() {
    let source = "
import collections, gym, numpy, time
class Tiny(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    def reset(self):
        return 0
    def step(self, action):
        assert isinstance({}, collections.Mapping) and time.clock() > 0
        return 0, numpy.asscalar(numpy.array([2.5], numpy.float)), True, {}
gym.register('test/Tiny-v0', 'tiny:Tiny')";
    let registry = pulled::store("dropped-names", |world| {
        world.write("tiny/requirements.txt", "gym");
        world.write("tiny/tiny.py", source);
        vec!["./tiny".into()]
    });
    let mut env = registry.make("test/Tiny-v0").unwrap();
    env.reset(0).unwrap();
    assert_eq!(env.step(0).unwrap().reward, 2.5);
}
