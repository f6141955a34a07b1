//! Threads, batches, processes and instruction sets leave the answers as they are.

use mixden::{Config, Frame, Model, Tail};
use serde_json::json;

use crate::process::{parents_folder, rerun, this_program};
use crate::simulate::{assert_near, claims, fit_plain, line, numbers, tiny};

#[test]
fn one_thread_and_two_give_the_same_bytes() {
    let wide = json!({"hidden_sizes": [256, 256], "batch_size": 512, "n_training_epochs": 2});
    let noise = tiny(json!({"dropout": 0.1, "x_noise_std": 0.1, "y_noise_std": 0.1}));
    for options in [json!({"n_members": 3}), json!({"n_members": 3, "model": "kmn"}), wide] {
        let config = tiny(options.clone()).or(&noise);
        let [one, two] = [1, 2].map(|jobs| {
            let config = Config { n_jobs: Some(jobs), ..config.clone() };
            fit_plain(&config, &claims(1_000)).to_bytes().unwrap()
        });
        assert!(one == two, "{options}");
    }
}

#[test]
fn the_saved_options_give_the_same_model_after_another_fit() {
    for kind in ["mdn", "kmn"] {
        let first = fit_plain(&tiny(json!({"model": kind})), &claims(200));
        fit_plain(&tiny(json!({"model": kind})), &line(0, 100));
        let again = fit_plain(first.config(), &claims(200));
        assert!(first.to_bytes().unwrap() == again.to_bytes().unwrap(), "{kind}");
    }
}

#[test]
fn a_row_is_predicted_alike_alone_and_within_a_batch() {
    let table = claims(1_100);
    for kind in ["mdn", "kmn"] {
        let model = fit_plain(&tiny(json!({"model": kind, "n_members": 2})), &claims(200));
        let batch = model.predict(&table).unwrap();
        for row in [0, 3, 127, 128, 511, 512, 1_099] {
            let alone = model.predict(&table.select(&[row])).unwrap();
            let [alone, within] = [alone, batch.select(&[row]).unwrap()]
                .map(|predicted| predicted.cdf_grid(&[0.0, 0.5, 2.0]).unwrap());
            assert_near(&alone, &within, 1e-14);
        }
        assert!(model.predict(&table.select(&[])).unwrap().is_empty());
    }
}

#[test]
fn an_ensemble_is_the_mean_of_its_members() {
    let table = claims(200);
    let kernels = |train| json!({"model": "kmn", "train_scales": train, "n_members": 2});
    for options in [json!({"family": "student_t", "n_members": 2}), kernels(false), kernels(true)] {
        let model = fit_plain(&tiny(options), &table);
        let members = model.predict_members(&model.schema().encode(&table).unwrap()).unwrap();
        let [first, second] = [0, 1].map(|member| members[member].cdf(&[0.7]).unwrap());
        assert_ne!(first, second);
        let mean = Vec::from_iter(first.iter().zip(&second).map(|(a, b)| 0.5 * (a + b)));
        assert_near(&model.predict(&table).unwrap().cdf(&[0.7]).unwrap(), &mean, 1e-12);
    }
}

#[test]
fn a_default_kmn_has_as_many_components_as_one_member() {
    let [one, three] = [1, 3].map(|members| {
        let options = json!({"model": "kmn", "n_members": members, "n_training_epochs": 60});
        fit_plain(&tiny(options), &line(0, 300)).predict(&line(1, 1)).unwrap().components().count
    });
    assert_eq!(one, three);
}

fn answers(model: &Model, table: &Frame) -> Vec<f64> {
    let predicted = model.predict(table).unwrap();
    let answers = [
        predicted.logpdf(numbers(table, "y")),
        predicted.cdf(&[1.0]),
        predicted.ppf(&[0.99]),
        predicted.mean(),
        predicted.expected_shortfall(&[0.05], Tail::Upper),
        predicted.sample(2, 0, 0),
        model.baseline().unwrap().cdf(&[1.0]),
    ];
    answers.into_iter().flat_map(Result::unwrap).collect()
}

#[test]
fn a_new_process_gives_the_same_numbers_and_the_portable_path_agrees() {
    let table = claims(200).select(&[0, 1, 2, 3]);
    let fitted = || {
        let options = json!({"recipe": "classic", "point_masses": [0], "n_frequencies": 2});
        fit_plain(&tiny(options), &claims(200))
    };
    if let Some(folder) = parents_folder() {
        assert_eq!(mixden::instruction_set(), std::env::var("MIXDEN_ISA").unwrap());
        let found = [Model::load(folder.join("model")).unwrap(), fitted()];
        let found = json!(found.map(|model| answers(&model, &table)));
        return std::fs::write(folder.join("answers"), found.to_string()).unwrap();
    }
    let (folder, model) = (tempfile::tempdir().unwrap(), fitted());
    model.save(folder.path().join("model")).unwrap();
    let test = "repeatability::a_new_process_gives_the_same_numbers_and_the_portable_path_agrees";
    for (isa, tolerances) in
        [(mixden::instruction_set(), [[0.0; 2]; 2]), ("portable", [[1e-5; 2], [1e-3, 5e-3]])]
    {
        rerun(this_program().env("MIXDEN_ISA", isa), test, folder.path());
        let found = std::fs::read(folder.path().join("answers")).unwrap();
        let found: [Vec<f64>; 2] = serde_json::from_slice(&found).unwrap();
        let expected = answers(&model, &table);
        let last = expected.len() - 1;
        for (found, [own, baseline]) in found.iter().zip(tolerances) {
            assert_near(&found[..last], &expected[..last], own);
            // The baseline takes 400 long steps, in which rounding grows.
            assert_near(&found[last..], &expected[last..], baseline);
        }
    }
}
