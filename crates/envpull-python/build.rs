fn main() -> std::io::Result<()> {
    envpull_embed::files("worker/envpull_worker", "py", "python_worker.rs")
}
