//! Ctrl-C: ends the process at once, or as soon as an unfinished output file has been removed.

use std::ffi::c_int;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{fs, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// Whether no file is unfinished, so that a signal can have its usual effect.
static MAY_END: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| Arc::new(true.into()));
/// The signal that was put off, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// Handles Ctrl-C and requests to terminate from now on. Hang-ups are left to `nohup`.
pub fn listen() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        flag::register_usize(signal, PENDING.clone(), signal as usize)?;
        flag::register_conditional_default(signal, MAY_END.clone())?;
    }
    Ok(())
}

/// Runs long `work` under a [`Delay`]. A signal removes `draft` and ends the process in the midst.
pub fn watching<T>(draft: &Path, work: impl FnOnce() -> T) -> T {
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if PENDING.load(SeqCst) != 0 {
                    fs::remove_file(draft).ok();
                    end_if_asked();
                }
            }
        });
        let _running = running;
        work()
    })
}

fn end_if_asked() {
    if let signal @ 1.. = PENDING.load(SeqCst) {
        // Dying of the signal, unlike exiting, also stops a shell's loop.
        low_level::emulate_default_handler(signal as c_int).ok();
    }
}

/// Puts off the end of the process for as long as it lives. There is one at a time.
pub struct Delay(());

impl Delay {
    pub fn begin() -> Self {
        MAY_END.store(false, SeqCst);
        Self(())
    }
}

impl Drop for Delay {
    fn drop(&mut self) {
        MAY_END.store(true, SeqCst);
        end_if_asked();
    }
}
