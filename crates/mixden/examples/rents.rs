//! Fits rents from an area and a town, saves the model, and asks it for risks.
//!
//! `cargo run --release -p mixden --example rents`

use mixden::{Column, Config, Data, Frame, Model, Silent, Tail};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let (mut areas, mut towns, mut rents) = (Vec::new(), Vec::new(), Vec::new());
    for (town, rate) in [("Ely", 11.0), ("York", 15.0)].into_iter().cycle().take(2_000) {
        let (area, noise): (f64, f64) = (rng.random_range(30.0..120.0), rng.sample(StandardNormal));
        areas.push(area);
        towns.push(town);
        rents.push(rate * area * (0.2 * noise).exp());
    }
    let table = Frame::new([
        ("area", Column::from(areas)),
        ("town", towns.into()),
        ("rent", rents.into()),
    ])?;
    let (model, _) = mixden::fit(&Config::default(), &Data::new(&table, &["rent"]), &mut Silent)?;
    print!("{model}");

    let folder = tempfile::tempdir()?;
    model.save(folder.path().join("rents.mixden"))?;
    let model = Model::load(folder.path().join("rents.mixden"))?;

    let flats = Frame::new([
        ("area", Column::from(vec![50.0, 90.0])),
        ("town", vec!["Ely", "York"].into()),
    ])?;
    let predicted = model.predict(&flats)?;
    println!("Medians: {:.0?}", predicted.median()?);
    println!("Chances of a rent above 1,500: {:.3?}", predicted.sf(&[1500.0])?);
    println!(
        "Means of the dearest 5%: {:.0?}",
        predicted.expected_shortfall(&[0.05], Tail::Upper)?
    );
    Ok(())
}
