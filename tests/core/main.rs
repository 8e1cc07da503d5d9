//! The core environments: their numbers beside Gymnasium's, their frames, and `envpull bench`.

mod arguments;
mod attributes;
mod batches;
mod bench;
mod frames;
mod minigrid;
mod precision;
mod specs;
#[path = "../support/mod.rs"]
mod support;
mod trajectories;

use std::process::Command;

use envpull::{Batch, Column, Options, Registry, Steps, VecEnv};
use envpull_sdk::{Map, Value};
use serde_json::Value as Json;

/// Those that Gymnasium has.
fn ids() -> Vec<&'static str> {
    let ours = envpull_envs::ALL.iter().filter(|env| env.group != envpull_envs::MINIGRID);
    ours.map(|env| env.name).collect()
}

fn make(id: &str, count: usize, options: Options) -> envpull::Result<VecEnv> {
    let home = tempfile::tempdir().unwrap();
    Registry::open(home.path())?.make_vec_with(id, count, &options)
}

/// Calls a function of reference.py.
fn ask_gymnasium(function: &str, request: &Json) -> Json {
    let mut python = Command::new(support::python_with(&["gymnasium==1.4.0"]));
    let script = support::project_path("tests/core/reference.py");
    support::run(python.arg(script).arg(function).arg(request.to_string())).json()
}

fn value(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => number.as_i64().map_or(number.as_f64().into(), Value::Int),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::List(items.iter().map(value).collect()),
        Json::Object(_) => map(json).into(),
    }
}

fn map(json: &Json) -> Map {
    json.as_object().unwrap().iter().map(|(key, item)| (key.as_str(), value(item))).collect()
}

/// One row's results: terminated, truncated, reward, observation and infos.
fn numbers(steps: &Steps, row: usize) -> Vec<f64> {
    let mut numbers =
        vec![steps.terminated()[row].into(), steps.truncated()[row].into(), steps.rewards()[row]];
    for column in
        [steps.observations(), steps.infos().declared()].into_iter().flat_map(Batch::columns)
    {
        let Column::Array(array) = column else { panic!("a core environment has only numbers") };
        let width = array.len() / steps.rewards().len();
        numbers.extend((0..width).map(|at| array.float_at(row * width + at)));
    }
    numbers
}
