fn main() -> std::io::Result<()> {
    envpull_embed::files("default", "toml", "registry_index.rs")
}
