//! What the tests share.

use std::fs;
use std::path::Path;
use std::process::Command;

use irtool::exec::{Engine, EngineKind};
use irtool::ir::Module;

/// A temporary folder to run `irtool` in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text.as_bytes());
        }
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_irtool"));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.0)
            .env_remove("RUST_BACKTRACE");
        command
    }

    /// Asserts the exit status, and returns all that was printed.
    #[track_caller]
    pub fn run(&self, arguments: &str, status: i32) -> String {
        let output = self.command(arguments).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{text}");
        text
    }
}

/// Whether this test has a process to itself. If not, it is run again in one, and must pass there.
pub fn is_alone() -> bool {
    let Some(output) = rerun_alone() else { return true };
    let [report, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(report.contains("ok. 1 passed"), "{report}{errors}");
    false
}

/// Runs this test again in a process of its own, unless this is that process.
pub fn rerun_alone() -> Option<std::process::Output> {
    std::env::var_os("IRTOOL_TEST_ALONE").is_none().then(|| {
        let name = std::thread::current().name().unwrap().to_owned();
        let mut alone = Command::new(std::env::current_exe().unwrap());
        alone.args(["--exact", &name]).env("IRTOOL_TEST_ALONE", "1").output().unwrap()
    })
}

/// The C compiler for the machine that the tests run on.
#[cfg(not(target_os = "macos"))]
pub fn cc() -> Command {
    Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// [`Engine::add`], for the tests' own modules.
pub trait Load {
    fn load(&mut self, module: Module) -> irtool::Result<()>;
}

impl Load for Engine {
    fn load(&mut self, module: Module) -> irtool::Result<()> {
        // SAFETY: no test runs anything undefined in its own process.
        unsafe { self.add(module) }
    }
}

/// [`Engine::new`], likewise.
pub fn engine_with(module: Module, kind: EngineKind) -> irtool::Result<Engine> {
    // SAFETY: as above.
    unsafe { Engine::new(module, kind) }
}
