//! Stopping long work, and following its progress.

use std::sync::{Arc, Mutex};

use mixden_dist::watch::{WorkStage, checkpoint, on_pool, watching};

use crate::support::normals;

#[test]
fn a_look_stops_endless_queries_on_any_pool_and_leaves_later_ones_alone() {
    let batch = normals(&[[0.5, 0.0, 1.0], [0.5, 3.0, 1.0]]).select(&[0; 5000]).unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    for pool in [None, Some(&pool)] {
        let endless = || while batch.mode().is_ok() {};
        let outcome = watching(|_, _| Err("enough".into()), || on_pool(pool, endless));
        assert_eq!(outcome.unwrap_err().to_string(), "enough");
        assert_eq!(on_pool(pool, || batch.median().unwrap().len()), 5000);
    }
    // Each of these is short, and leaves all its work to other threads.
    assert!(watching(|_, _| Err("enough".into()), || while batch.median().is_ok() {}).is_err());
}

#[test]
fn the_outermost_stage_is_shown() {
    let seen = Arc::new(Mutex::new(None));
    let note = Arc::clone(&seen);
    let look = move |stage, fraction| {
        *note.lock().unwrap() = Some((stage, fraction));
        Err("seen".into())
    };
    let outcome = watching(look, || {
        let (outer, inner) = (WorkStage::begin("outer", 4), WorkStage::begin("inner", 2));
        outer.advance(1);
        inner.advance(1);
        loop {
            checkpoint();
        }
    });
    assert!(outcome.is_err());
    assert_eq!(*seen.lock().unwrap(), Some(("outer", 0.25)));
}
