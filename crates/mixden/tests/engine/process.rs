//! Runs the current test again in a process of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

const FOLDER: &str = "MIXDEN_TEST_FOLDER";

/// In a test that [`rerun`] started, the folder that it shares with its parent.
pub fn parents_folder() -> Option<PathBuf> {
    std::env::var_os(FOLDER).map(PathBuf::from)
}

pub fn this_program() -> Command {
    Command::new(std::env::current_exe().unwrap())
}

/// Runs `test` alone through `program`, and asserts that it passes.
pub fn rerun(program: &mut Command, test: &str, folder: &Path) {
    let output = program.args(["--exact", test]).env(FOLDER, folder).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains(" 1 passed"), "{printed}");
}
