//! Nothing is lost, and nothing is left half written.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;

use super::*;

/// Every command that reads `IN`, with the file that suits it there.
#[cfg(unix)]
const READERS: [(&str, &str); 15] = [
    ("fit IN --target y", "t.csv"),
    ("fit new.csv --target x --validation IN", "t.csv"),
    ("fit t.csv --target y --calibrate IN", "new.csv"),
    ("fit t.csv --target y --config IN", "empty.toml"),
    ("tune IN --target y", "t.csv"),
    ("tune t.csv --target y --grid IN", "empty.toml"),
    ("predict IN t.csv", "model.mixden"),
    ("predict model.mixden IN", "t.csv"),
    ("sample IN t.csv", "model.mixden"),
    ("sample model.mixden IN", "t.csv"),
    ("report IN t.csv", "model.mixden"),
    ("report model.mixden IN", "t.csv"),
    ("conformalize IN t.csv", "model.mixden"),
    ("conformalize model.mixden IN", "t.csv"),
    ("conformalize model.mixden -", "t.csv"),
];

#[cfg(unix)]
#[test]
fn no_command_overwrites_its_input() {
    let folder = Folder::fitted();
    folder.write("empty.toml", "");
    for (case, (words, input)) in READERS.into_iter().enumerate() {
        let (hard, soft) = (format!("hard{case}.csv"), format!("soft{case}.csv"));
        std::fs::hard_link(folder.path(input), folder.path(&hard)).unwrap();
        std::os::unix::fs::symlink(input, folder.path(&soft)).unwrap();
        let before = folder.read(input);
        for (read, out) in [(input, input), (input, &hard), (input, &soft), (&soft, input)] {
            let mut command =
                folder.command(&format!("{} --out ./{out}", words.replace("IN", read)));
            assert_same_file(command.stdin(File::open(folder.path(input)).unwrap()));
        }
        assert_eq!(folder.read(input), before);
    }
}

#[test]
fn no_command_appends_to_its_input() {
    let folder = Folder::fitted();
    for (words, input) in [
        ("predict model.mixden t.csv", "t.csv"),
        ("fit t.csv --target y", "t.csv"),
        ("report model.mixden t.csv --out -", "t.csv"),
        ("score model.mixden t.csv", "model.mixden"),
        ("inspect model.mixden", "model.mixden"),
    ] {
        let before = folder.read(input);
        let appended = File::options().append(true).open(folder.path(input)).unwrap();
        assert_same_file(folder.command(words).stdout(appended));
        assert_eq!(folder.read(input), before);
    }
}

#[track_caller]
fn assert_same_file(command: &mut Command) {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{command:?}");
    assert_has(&String::from_utf8_lossy(&output.stderr), &["same file"]);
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
fn a_locked_folder_is_reported_before_the_table_is_read() {
    use std::os::unix::fs::PermissionsExt;

    let folder = Folder::with("t.csv", "x,y\n1,oops\n");
    std::fs::create_dir(folder.path("locked")).unwrap();
    std::fs::set_permissions(folder.path("locked"), PermissionsExt::from_mode(0o555)).unwrap();
    // The superuser can write anywhere, and so gets as far as the table.
    let is_locked = File::create(folder.path("locked/trial")).is_err();
    let cause = if is_locked { "locked/model: Permission denied" } else { "oops" };
    folder.assert_refuses("fit t.csv --target y --out locked/model", &[cause]);
}

/// Sends a signal to a command that has begun to replace `draws.csv`.
#[cfg(unix)]
fn interrupt(folder: &Folder, signal: i32) {
    use std::os::unix::process::ExitStatusExt;

    folder.write("draws.csv", "earlier");
    let before = folder.files();
    let mut child = folder.command(&format!("{ENDLESS} --out draws.csv")).spawn().unwrap();
    let is_filling = |name: &String| {
        !before.contains(name) && folder.path(name).metadata().is_ok_and(|file| file.len() > 0)
    };
    while !folder.files().iter().any(is_filling) {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().signal(), Some(signal));
    assert_eq!(folder.read("draws.csv"), b"earlier");
}

#[cfg(unix)]
#[test]
fn ctrl_c_removes_the_unfinished_file() {
    let folder = Folder::fitted();
    interrupt(&folder, signal_hook::consts::SIGINT);
    assert_eq!(folder.files(), ["draws.csv", "model.mixden", "new.csv", "t.csv"]);
}

#[cfg(unix)]
#[test]
fn a_kill_leaves_the_earlier_file_whole() {
    interrupt(&Folder::fitted(), signal_hook::consts::SIGKILL);
}

#[test]
fn what_would_fail_after_a_fit_is_refused_before_it() {
    let folder = Folder::with("t.csv", &line(600));
    folder.write("no-x.csv", "y\n1\n");
    let endless = "fit t.csv --target y --recipe classic --n-training-epochs 1000000";
    for (flags, cause) in [
        ("--calibrate no-x.csv", "no-x.csv: no column named `x`"),
        ("--validation ./t.csv", "another table"),
        ("--out models/", "not an ordinary file"),
    ] {
        folder.assert_refuses(&format!("{endless} {flags}"), &[cause]);
    }
}

#[test]
fn a_fit_with_no_out_keeps_the_model_that_it_replaces() {
    let folder = Folder::fitted();
    let first = folder.read("model.mixden");
    assert!(!folder.path("model.mixden.bak").exists());
    assert_has(&folder.fit("t.csv --target x"), &["kept as model.mixden.bak"]);
    assert!(folder.read("model.mixden.bak") == first && folder.read("model.mixden") != first);
    folder.assert_refuses("fit t.csv --target z", &["`z`"]);
    folder.fit("t.csv --target x --out model.mixden");
    assert!(folder.read("model.mixden.bak") == first);
}
