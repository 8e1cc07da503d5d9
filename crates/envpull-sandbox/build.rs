fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=src/keeper");
    envpull_embed::compile("src/keeper/main.rs", "keeper", &[])
}
