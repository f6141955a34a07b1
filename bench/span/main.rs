//! The work and the critical path of default fits, as a Markdown table.
//!
//! Arguments are numbers of rows, and then any options as JSON. With one number, it also lists where
//! the longest chain spends its time.

use mixden::{Column, Config, Data, Frame, Silent};
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

const INPUTS: usize = 19;
const LISTED_PARTS: usize = 16;

/// Normal inputs, a target `real` that has a sine and a product of them, and its exponential.
fn table(rows: usize) -> mixden::Result<Frame> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut normal = || Vec::<f64>::from_iter((0..rows).map(|_| rng.sample(StandardNormal)));
    let (x, noise) = (Vec::from_iter((0..INPUTS).map(|_| normal())), normal());
    let real = Vec::from_iter((0..rows).map(|row| {
        x[0][row].sin() + x[1][row] * x[2][row] / 2.0 + 0.3 * (x[3][row] / 3.0).exp() * noise[row]
    }));
    let positive = real.iter().map(|y| (y / 2.0).exp()).collect();
    let inputs = x.into_iter().enumerate().map(|(at, values)| (format!("x{at}"), values));
    let targets = [("real".into(), real), ("positive".into(), positive)];
    Frame::new(inputs.chain(targets).map(|(name, values)| (name, Column::from(values))))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (options, sizes): (Vec<_>, Vec<_>) =
        std::env::args().skip(1).partition(|argument| argument.starts_with('{'));
    let config = Config::from_map(serde_json::from_str(options.first().map_or("{}", |it| it))?)?;
    println!("| Rows | Target | Work, seconds | Longest chain | Work over chain |");
    println!("|--:|---|--:|--:|--:|");
    for rows in &sizes {
        let table = table(rows.parse()?)?;
        for (target, other) in [("real", "positive"), ("positive", "real")] {
            let (mut data, mut outcome) = (Data::new(&table, &[target]), Ok(()));
            data.roles.ignore = vec![other.into()];
            let (work, parts) = rayon_core::measure(|| {
                outcome = mixden::fit(&config, &data, &mut Silent).map(drop);
            });
            outcome?;
            let chain: f64 = parts.iter().map(|part| part.1).sum();
            println!("| {rows} | {target} | {work:.1} | {chain:.2} | {:.1} |", work / chain);
            for (label, seconds) in parts.iter().take(LISTED_PARTS).filter(|_| sizes.len() == 1) {
                eprintln!("{seconds:10.3} {label}");
            }
        }
    }
    Ok(())
}
