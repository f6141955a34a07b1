//! Runs the built command on small tables whose true distributions are known.

mod explaining;
mod fitting;
mod predicting;
mod safety;
mod targets;
mod trusting;

use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// Options under which a fit takes a fraction of a second.
const QUICK: &str = "--effort quick --n-members 1 --hidden-sizes 16 --n-centers 1 --n-training-epochs 60 \
                     --batch-size 64 --learning-rate 0.01";

/// A folder in which commands run.
struct Folder(TempDir);

impl Folder {
    fn with(name: &str, text: &str) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write(name, text);
        folder
    }

    /// Holds `t.csv` from [`line`], `new.csv` with x = 1 and x = 3, and `model.mixden`.
    fn fitted() -> Self {
        let folder = Self::with("t.csv", &line(600));
        folder.write("new.csv", "id,X\n007,1\n=A1,3\n");
        folder.fit("t.csv --target y");
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mixden"));
        command.args(words.split_whitespace()).current_dir(&self.0);
        command
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    fn run(&self, words: &str) -> String {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    #[track_caller]
    fn fit(&self, words: &str) -> String {
        self.run(&format!("fit {words} {QUICK}"))
    }

    #[track_caller]
    fn score(&self, table: &str) -> serde_json::Value {
        serde_json::from_str(&self.run(&format!("score model.mixden {table} --json"))).unwrap()
    }

    #[track_caller]
    fn assert_refuses(&self, words: &str, parts: &[&str]) {
        let Output { status, stdout, stderr } = self.command(words).output().unwrap();
        let message = String::from_utf8(stderr).unwrap();
        assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{status}: {message}");
        assert_has(&message, parts);
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{text}");
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let is_near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(found.len() == expected.len() && is_near, "{found:?} isn't near {expected:?}");
}

/// A table whose rows are made from an x, even on [0, 4), and an independent standard normal.
fn table(header: &str, rows: usize, row: impl Fn(f64, f64) -> String) -> String {
    let rows = (1..=rows).map(|index| {
        let [x, radius, angle] =
            [2.0, 3.0, 5.0].map(|prime: f64| (index as f64 * prime.sqrt()).fract());
        let noise = (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * angle).cos();
        row(4.0 * x, noise) + "\n"
    });
    format!("{header}\n{}", rows.collect::<String>())
}

/// y = 2x + N(0, 0.5²).
fn line(rows: usize) -> String {
    table("x,y", rows, |x, noise| format!("{x},{}", 2.0 * x + 0.5 * noise))
}

fn header(csv: &str) -> &str {
    csv.lines().next().unwrap()
}

#[track_caller]
fn cells<'a>(csv: &'a str, name: &str) -> Vec<&'a str> {
    let position = header(csv).split(',').position(|other| other == name).expect(csv);
    csv.lines().skip(1).map(|line| line.split(',').nth(position).unwrap()).collect()
}

#[track_caller]
fn column(csv: &str, name: &str) -> Vec<f64> {
    cells(csv, name).iter().map(|cell| cell.parse().unwrap()).collect()
}
