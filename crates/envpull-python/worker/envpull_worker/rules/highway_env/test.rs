use envpull::{Frame, Options, RenderMode};

use crate::pulled;

#[test]
fn it_draws_with_no_display() {
    let source = "
import gymnasium, os, pygame
class Road(gymnasium.Env):
    metadata = {'render_modes': ['rgb_array']}
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None):
        return 0, {}
    def step(self, action):
        return 0, 0, True, False, {}
    def render(self):
        pygame.display.init()
        screen = pygame.display.set_mode((2, 2))
        if os.environ.get('SDL_VIDEODRIVER') != 'dummy':
            screen.fill((9, 9, 9))
        return pygame.surfarray.array3d(screen)
gymnasium.register('test/Road-v0', 'highway_env:Road')";
    let registry = pulled::store("highway-env", |world| {
        world.write("road/requirements.txt", "gymnasium\npygame-ce");
        world.write("road/highway_env.py", source);
        vec!["./road".into()]
    });
    let options = Options::new().render_mode(RenderMode::RgbArray);
    let mut env = registry.make_with("test/Road-v0", &options).unwrap();
    env.reset(0).unwrap();
    assert_eq!(env.render().unwrap(), Frame::rgb(2, 2, &[9; 12]).unwrap());
}
