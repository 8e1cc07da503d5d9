//! A pole hinged on a cart.

use envpull_sdk::{Config, Context, Description, Env, Observation, Result, Space, Step};

const MAX_ANGLE: f64 = 24.0 * std::f64::consts::PI / 360.0;

pub(crate) struct CartPole([f64; 4]);

impl Env for CartPole {
    type Action = i64;

    fn new(_: &Config) -> Result<Self> {
        Ok(Self([0.0; 4]))
    }

    fn describe(&self) -> Description {
        let high = [4.8, f32::INFINITY, (2.0 * MAX_ANGLE) as f32, f32::INFINITY];
        Description::new(Space::bounded(&high.map(|bound| -bound), &high), Space::discrete(2))
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        self.0 = [(); 4].map(|()| context.rng().uniform(-0.05, 0.05));
        Ok(())
    }

    fn step(&mut self, action: &i64, _: &mut Context) -> Result<Step> {
        let [x, speed, angle, spin] = self.0;
        let (sin, cos) = libm::sincos(angle);
        let push = (if *action == 1 { 10.0 } else { -10.0 } + 0.05 * spin * spin * sin) / 1.1;
        let turn = (9.8 * sin - cos * push) / (0.5 * (4.0 / 3.0 - 0.1 * cos * cos / 1.1));
        let acceleration = push - 0.05 * turn * cos / 1.1;
        self.0 = [
            x + 0.02 * speed,
            speed + 0.02 * acceleration,
            angle + 0.02 * spin,
            spin + 0.02 * turn,
        ];
        Ok(Step::reward(1.0).terminated(self.0[0].abs() > 2.4 || self.0[2].abs() > MAX_ANGLE))
    }

    fn observe(&self) -> impl Observation {
        self.0.map(|value| value as f32)
    }
}
