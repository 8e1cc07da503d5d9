//! A program that embeds envpull: `outsider ID [SOURCE]` pulls the source, if it can, and plays the id.

use envpull::{Options, Registry, Rng};

fn main() -> envpull::Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    println!("started");
    #[cfg(feature = "pull")]
    if let Some(source) = args.get(1) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async { envpull::pull(source) })?;
    }
    let isolated = Registry::from_env()?.make_with(&args[0], &Options::new().isolate(true))?;
    for mut env in [envpull::make(&args[0])?, isolated] {
        env.reset(0)?;
        let action = env.sample_action(&mut Rng::new(0))?;
        println!("{:?}", env.step(action)?.observation.shape());
    }
    Ok(())
}
