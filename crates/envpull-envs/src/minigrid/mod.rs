//! MiniGrid's own 76 tasks, which give exactly the observations, missions, rewards, endings and frames
//! of minigrid 3.3.0. `envpull search minigrid` lists them. For BabyAI and the `WFC` mazes, pull
//! `pypi:minigrid`.
//!
//! Two kwargs stand in for the package's wrappers, and combine as those do:
//!
//! | Kwarg | What you observe | As under |
//! |---|---|---|
//! | `view="partial"`, the default | The object, colour and state of the 7 by 7 cells ahead | |
//! | `view="full"` | The same for the whole grid, with the agent in it | `FullyObsWrapper` |
//! | `view="rgb_partial"` | Pixels of the cells ahead | `RGBImgPartialObsWrapper` |
//! | `view="rgb_full"` | Pixels of the whole grid | `RGBImgObsWrapper` |
//! | `observation="dict"`, the default | `direction`, `image` and `mission` | |
//! | `observation="image"` | The image alone | `ImgObsWrapper` |
//! | `observation="flat"` | The image, then 96 letters of the mission, each one of 28 | `FlatObsWrapper` |
//!
//! The other kwargs have the package's names and meanings:
//!
//! | Kwarg | Default | Meaning |
//! |---|---|---|
//! | `max_steps` | by task | When an episode is truncated. Success earns 1 − 0.9 × steps / `max_steps`. |
//! | `agent_view_size` | 7 | The side of the partial view: odd, from 3 to 63 |
//! | `see_through_walls` | by task | Whether walls and shut doors hide nothing |
//! | `view_tile_size` | 8 | The pixels along a cell of an RGB observation, up to 64 |
//! | `tile_size` | 32 | The same for a frame |
//! | `highlight` | true | Whether pixels of the whole grid are brighter where the agent sees |
//! | `agent_pov` | false | Whether a frame shows only the agent's view |
//!
//! Each id also sets `task`, and some of that task's own kwargs. No side of a grid is above 256.
//!
//! | Ids | Their own kwargs |
//! |---|---|
//! | `Empty` | `size`, `agent_start_pos` (`None` to draw it), `agent_start_dir` |
//! | `Dynamic-Obstacles` | Those of `Empty`, and `n_obstacles` |
//! | `DistShift` | `width`, `height`, `strip2_row`, `agent_start_pos`, `agent_start_dir` |
//! | `LavaCrossing`, `SimpleCrossing` | `size` (odd), `num_crossings`, `obstacle_type` (`lava` or `wall`) |
//! | `LavaGap` | `size`, `obstacle_type` |
//! | `DoorKey`, `GoToDoor`, `LockedRoom`, `RedBlueDoors` | `size` |
//! | `Fetch`, `GoToObject`, `PutNear` | `size`, `numObjs` |
//! | `Memory` | `size` (odd), `random_length` |
//! | `FourRooms` | `agent_pos`, `goal_pos` |
//! | `MultiRoom` | `minNumRooms`, `maxNumRooms` (up to 32), `maxRoomSize`, `width`, `height` |
//! | `KeyCorridor` | `room_size` and `num_rows` (up to 16 each), `obj_type` |
//! | `ObstructedMaze-1D…` | `key_in_box`, `blocked` |
//! | The other `ObstructedMaze` ids | Those two, `agent_room`, `num_quarters`, `num_rooms_visited` |
//!
//! You can write the attributes `agent_pos`, `agent_dir`, `step_count`, `max_steps` and
//! `see_through_walls`, and read `width`, `height`, `mission`, `steps_remaining`, `agent_view_size`
//! and `tile_size`. There is no `grid` or `carrying`, so wrappers that reach for those need the
//! pulled package. The mission's space is a `Text`. Where a grid is too small for what it must hold,
//! the package's reset never returns; here it is an error after 100,000 tries.
//!
//! `cargo test --test core minigrid` compares every id with the package under a player that wins it,
//! and `scripts/check-minigrid` for 100,000 random steps.

// One environment plays them all. A task lays out a `World` at each reset and names its aim, the
// world's rules judge each action, and a `Form` turns the world into an observation.

mod grid;
mod ids;
mod kwargs;
mod layout;
mod observation;
mod sight;
mod state;
mod tasks;
mod tiles;
mod world;

use envpull_sdk::{
    Array, Attributes, Config, Context, DType, Description, Env, Error, Frame, Observation,
    RenderMode, Result, Space, Step, Value,
};

pub(crate) use self::ids::IDS;
use self::kwargs::{Position, number, within};
use self::layout::{Blueprint, Family};
use self::observation::{Form, Seen};
use self::sight::Sight;
use self::tiles::Picture;
use self::world::{Ending, NOWHERE, World};
use crate::values::tuple;

#[derive(Clone)]
pub(crate) struct MiniGrid {
    world: World,
    steps: i32,
    task: Family,
    form: Form,
    frame: Picture,
}

impl Env for MiniGrid {
    type Action = i64;

    fn new(config: &Config) -> Result<Self> {
        let mut task = kwargs::named(config, "task", tasks::TASKS)?(config)?;
        if let Some(limit) = config.get("max_steps", None)? {
            task.max_steps = within("max_steps", limit, 1..=i32::MAX)?;
        }
        let size = kwargs::odd(config, "agent_view_size", 7, 3..=sight::WIDEST)?;
        let through_walls = config.get("see_through_walls", task.sees_through_walls)?;
        let frame = Picture {
            tile: number(config, "tile_size", 32, 1..=tiles::LARGEST)? as usize,
            is_partial: config.get("agent_pov", false)?,
            highlights: config.get("highlight", true)?,
        };
        let sight = Sight { size: size as usize, through_walls };
        let form = Form::new(config, sight, frame.highlights)?;
        Ok(Self { world: World::new(task.size, size - 1)?, steps: 0, task, form, frame })
    }

    fn describe(&self) -> Description {
        Description::new(self.form.space(&self.world), Space::discrete(self.task.actions))
            .rendering(&[RenderMode::RgbArray], 10.0)
    }

    fn reset(&mut self, context: &mut Context) -> Result<()> {
        self.steps = 0;
        self.world.clear();
        let laid =
            (self.task.lay_out)(&mut Blueprint { world: &mut self.world, rng: context.rng() });
        self.world.aim = laid.inspect_err(|_| self.world.clear())?;
        Ok(())
    }

    #[inline]
    fn step(&mut self, action: &i64, context: &mut Context) -> Result<Step> {
        self.steps = self.steps.saturating_add(1);
        let ending = self.world.play(*action, context.rng());
        let reward = match ending {
            Some(Ending::Won) => {
                1.0 - 0.9 * (f64::from(self.steps) / f64::from(self.task.max_steps))
            }
            Some(Ending::Crashed) => -1.0,
            Some(Ending::Lost) | None => 0.0,
        };
        let is_late = self.steps >= self.task.max_steps;
        Ok(Step::reward(reward).terminated(ending.is_some()).truncated(is_late))
    }

    #[inline]
    fn observe(&self) -> impl Observation {
        Seen(&self.world, &self.form)
    }

    fn render(&mut self) -> Result<Frame> {
        if self.world.agent == NOWHERE {
            return Err(Error::new("there is nothing to draw before a reset"));
        }
        let mut pixels = Array::zeros(DType::U8, &self.frame.shape(&self.world, self.form.sight))?;
        self.frame.draw(&self.world, self.form.sight, pixels.bytes_mut());
        Ok(Frame::Pixels(pixels))
    }

    fn attributes(&mut self, attributes: &mut Attributes) -> Result<()> {
        let Self { world, steps, task, form, frame } = self;
        let has_begun = world.agent != NOWHERE;
        attributes.constant("width", || task.size[0]);
        attributes.constant("height", || task.size[1]);
        attributes.constant("agent_view_size", || form.sight.size);
        attributes.constant("tile_size", || frame.tile);
        attributes.constant("mission", || has_begun.then(|| world.mission.clone()));
        attributes.constant("steps_remaining", || task.max_steps - *steps);
        attributes.variable("see_through_walls", &mut form.sight.through_walls)?;
        for (name, field, least) in
            [("step_count", steps, 0), ("max_steps", &mut task.max_steps, 1)]
        {
            if let Some(new) = attributes.property(name, || *field)? {
                *field = within(name, new, least..=i32::MAX)?;
            }
        }
        if let Some(new) =
            attributes.property("agent_dir", || has_begun.then_some(world.direction))?
        {
            world.direction = within("agent_dir", new, 0..=3)? as usize;
        }
        let position = || has_begun.then(|| tuple(world.agent));
        if let Some(new) = attributes.property::<Position, _>("agent_pos", position)? {
            let point = new.within("agent_pos", world.grid.area().inside())?;
            if !world.grid[point].is_walkable() {
                return Err(Error::argument("`agent_pos` must be a cell that can be walked on"));
            }
            world.agent = point;
        }
        if let Some(saved) = attributes.property::<Value, _>(Attributes::STATE, || self.save())? {
            self.load(&saved).ok_or_else(|| Error::argument("that is no state of this task"))?;
        }
        Ok(())
    }
}

impl MiniGrid {
    fn save(&self) -> Value {
        let (limit, through_walls) = (self.task.max_steps, self.form.sight.through_walls);
        tuple([state::save(&self.world), self.steps.into(), limit.into(), through_walls.into()])
    }

    fn load(&mut self, saved: &Value) -> Option<()> {
        let [world, steps, limit, through_walls] = saved.as_items()? else { return None };
        (self.world, self.steps, self.task.max_steps, self.form.sight.through_walls) = (
            state::load(world, &self.world)?,
            steps.to().filter(|&steps| steps >= 0)?,
            limit.to().filter(|&limit| limit >= 1)?,
            through_walls.to()?,
        );
        Some(())
    }
}
