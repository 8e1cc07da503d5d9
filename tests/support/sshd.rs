//! A real sshd on loopback, which a world's git config knows as the host `lab`.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use super::{World, find_program, run, write};

pub struct Sshd {
    child: Child,
    pub port: u16,
}

impl Sshd {
    /// `None` where OpenSSH is not installed. Its keys and configuration are in the folder `ssh`.
    pub fn start(world: &World) -> Option<Self> {
        let program = find_program("sshd")?;
        let folder = world.path("ssh");
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["host", "user", "stranger"] {
            let mut keygen = Command::new("ssh-keygen");
            run(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(folder.join(name)))
                .success();
        }
        // Run as root, sshd needs the folder that its service would have made.
        let _ = std::fs::create_dir("/run/sshd");
        let (ssh, path) = (folder.display(), std::env::var("PATH").unwrap());
        write(
            &folder.join("sshd_config"),
            format!(
                "ListenAddress 127.0.0.1\nHostKey {ssh}/host\nAuthorizedKeysFile {ssh}/user.pub\n\
                 PidFile none\nStrictModes no\nPasswordAuthentication no\nMaxStartups 100\n\
                 KbdInteractiveAuthentication no\nSetEnv \"PATH={path}\" HOME={ssh}\n"
            ),
        );
        // Another test can take a port between our finding it and sshd's binding it.
        let sshd = (0..10).find_map(|_| {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            let mut command = Command::new(&program);
            command
                .args(["-D", "-e", "-p", &port.to_string(), "-f"])
                .arg(folder.join("sshd_config"));
            let mut sshd = Self { child: command.stderr(Stdio::piped()).spawn().unwrap(), port };
            let mut log =
                BufReader::new(sshd.child.stderr.take().unwrap()).lines().map_while(Result::ok);
            log.find(|line| line.contains("listening"))?;
            std::thread::spawn(move || log.count());
            Some(sshd)
        });
        let sshd = sshd.expect("sshd did not start");
        let key = std::fs::read_to_string(folder.join("host.pub")).unwrap();
        write(&folder.join("known_hosts"), format!("[127.0.0.1]:{} {key}", sshd.port));
        write(
            &folder.join("config"),
            format!(
                "Host lab\nPort {}\nIdentityFile {ssh}/user\nIdentitiesOnly yes\n\
                 Host *\nHostName 127.0.0.1\nUserKnownHostsFile {ssh}/known_hosts\n\
                 IdentityFile {ssh}/stranger\nKexAlgorithms curve25519-sha256\n",
                sshd.port
            ),
        );
        world.git_config("core.sshCommand", &format!("ssh -F {ssh}/config"));
        Some(sshd)
    }

    /// Sends `https://HOST/` over ssh to the world's repositories for that host.
    pub fn serve(&self, world: &World, host: &str) {
        let base = format!("url.lab:{}/.insteadOf", world.path("remotes").join(host).display());
        world.git_config(&base, &format!("https://{host}/"));
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
