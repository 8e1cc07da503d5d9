use crate::pulled;

#[test]
fn a_package_that_can_only_be_python_2_divides_and_rounds_as_that_did() {
    let env = "
import gym, numpy
from . import helper
class Tiny(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)
    def reset(self):
        return 0
    def step(self, action):
        self.half, row = 7, [7, -7]
        self.half /= 2
        row[1] /= 2
        return 0, 7 / 2, True, {'all': [self.half, (numpy.array(row) / 2).tolist(), 7 / 2.0, round(2.5), helper.HALF]}
gym.register('test/NAME-v0', 'NAME:Tiny')";
    let setup = "from setuptools import setup
setup(name='NAME', packages=['NAME'], install_requires=['gym'], classifiers=[CLASSIFIERS])";
    let (two, modern) = ("'Programming Language :: Python :: 2.7'", "HALF = float(f'{7 / 2}')");
    let printing = "from __future__ import division\nHALF = 7 / 2\nif not HALF: print 'never'";
    let packages = [
        ("syntax", "", printing, true),
        ("declared", two, "HALF = 3.5", true),
        ("ported", two, modern, false),
        ("stray", "", "HALF = 3.5", false),
    ];
    let registry = pulled::store("python-2", |world| {
        let write = |(name, classifiers, helper, _): (&str, &str, &str, bool)| {
            let setup = setup.replace("NAME", name).replace("CLASSIFIERS", classifiers);
            let env = env.replace("NAME", name);
            world.write(&format!("{name}/setup.py"), setup);
            world.write(&format!("{name}/{name}/__init__.py"), env);
            world.write(&format!("{name}/{name}/helper.py"), helper);
            world.write(&format!("{name}/{name}/script.py"), "print 'that nothing imports'");
            format!("./{name}")
        };
        packages.map(write).into()
    });
    for (name, .., is_python_2) in packages {
        let mut env = registry.make(&format!("test/{name}-v0")).unwrap();
        env.reset(0).unwrap();
        let step = env.step(0).unwrap();
        let expected = match is_python_2 {
            true => (3.0, "[3, [3, -2], 3.5, 3.0, 3.5]".into()),
            false => (3.5, "[3.5, [3.5, -1.75], 3.5, 2, 3.5]".into()),
        };
        assert_eq!((step.reward, step.info.get("all").unwrap().to_string()), expected, "{name}");
    }
}
