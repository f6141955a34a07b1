//! Nothing is lost, and nothing is left half written.

use std::io::Read;
use std::process::Stdio;

use super::*;

#[test]
fn no_command_overwrites_its_input() {
    let folder = Folder::fitted();
    std::fs::hard_link(folder.path("t.csv"), folder.path("link.csv")).unwrap();
    let before = [folder.read("t.csv"), folder.read("model.mixden")];
    for words in [
        "fit t.csv --target y --out ./t.csv",
        "tune new.csv --target x --validation link.csv --out t.csv",
        "predict model.mixden t.csv --out link.csv",
        "sample model.mixden t.csv --out model.mixden",
    ] {
        folder.assert_refuses(words, &["same file"]);
    }
    let appended = std::fs::File::options().append(true).open(folder.path("t.csv")).unwrap();
    let output = folder.command("predict model.mixden t.csv").stdout(appended).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(before, [folder.read("t.csv"), folder.read("model.mixden")]);
}

#[test]
fn an_unwritable_output_is_reported_before_the_table_is_read() {
    let folder = Folder::with("t.csv", "x,y\n1,oops\n");
    folder.assert_refuses("fit t.csv --target y --out absent/model", &["absent/model"]);
}

#[test]
fn a_late_bad_row_leaves_the_earlier_output_whole() {
    let folder = Folder::fitted();
    folder.write("new.csv", &format!("x\n{}oops\n", "1\n".repeat(140_000)));
    folder.write("out.csv", "earlier");
    folder.assert_refuses(
        "predict model.mixden new.csv --stats mean --out out.csv",
        &["new.csv: row 140001, column `x`"],
    );
    assert_eq!(folder.read("out.csv"), b"earlier");
    assert_eq!(folder.files(), ["model.mixden", "new.csv", "out.csv", "t.csv"]);
}

/// Far more output than any test waits for.
const ENDLESS: &str = "sample model.mixden t.csv --draws 200000";

#[test]
fn a_closed_pipe_is_no_error() {
    let folder = Folder::fitted();
    let mut child =
        folder.command(ENDLESS).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[cfg(unix)]
#[test]
fn ctrl_c_removes_the_unfinished_file() {
    use std::os::unix::process::ExitStatusExt;

    let folder = Folder::fitted();
    let before = folder.files();
    let mut child = folder.command(&format!("{ENDLESS} --out draws.csv")).spawn().unwrap();
    let is_filling = |name: &String| {
        !before.contains(name) && folder.path(name).metadata().is_ok_and(|file| file.len() > 0)
    };
    while !folder.files().iter().any(is_filling) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(signal_hook::consts::SIGINT));
    assert_eq!(folder.files(), before);
}
