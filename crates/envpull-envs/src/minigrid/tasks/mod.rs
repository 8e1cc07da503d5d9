//! The tasks. Each is a function from its kwargs to its size, its time and its layout.

mod blocks;
mod errands;
mod fields;
mod floors;

use envpull_sdk::{Config, Result};

use super::layout::Family;

type ReadKwargs = fn(&Config) -> Result<Family>;

/// By the name that the kwarg `task` has.
pub(super) const TASKS: &[(&str, ReadKwargs)] = &[
    ("Empty", fields::empty),
    ("BlockedUnlockPickup", blocks::unlock_pickup::<true>),
    ("Crossing", fields::crossing),
    ("DistShift", fields::dist_shift),
    ("DoorKey", fields::door_key),
    ("DynamicObstacles", fields::dynamic_obstacles),
    ("Fetch", errands::fetch),
    ("FourRooms", floors::four_rooms),
    ("GoToDoor", errands::go_to_door),
    ("GoToObject", errands::go_to_object),
    ("KeyCorridor", blocks::key_corridor),
    ("LavaGap", fields::lava_gap),
    ("LockedRoom", floors::locked_room),
    ("Memory", errands::memory),
    ("MultiRoom", floors::multi_room),
    ("ObstructedDoor", blocks::obstructed_door),
    ("ObstructedMaze", blocks::obstructed_maze::<1>),
    ("ObstructedMazeV1", blocks::obstructed_maze::<2>),
    ("Playground", floors::playground),
    ("PutNear", errands::put_near),
    ("RedBlueDoors", errands::red_blue_doors),
    ("Unlock", blocks::unlock),
    ("UnlockPickup", blocks::unlock_pickup::<false>),
];
