//! The SIMD formulas, on every instruction set that this processor has.

use std::process::Command;

use mixden_dist::{Distribution, Family};
use mixden_kernel::Isa;

use crate::support::{components, midpoints, normals};

#[test]
fn lanes_agree_with_the_scalar_formulas() {
    let students = [0.01, 0.7, 1.0, 2.5, 9.0, 30.0, 150.0, 1e3, 1e9, 1e300];
    let students = students.map(|dof| (Family::StudentT, dof));
    let near = (0..3000).map(|n| f64::from(n) * 0.0125);
    let distances = Vec::from_iter(near.chain([1e-300, 1e-9, 600.0, 1e9, 1e99, 1e200]));
    for (family, dof) in [(Family::Normal, 1.0), (Family::Laplace, 1.0)].into_iter().chain(students)
    {
        let standard = Distribution::new(components(family, dof, &[[1.0, 0.0, 1.0]])).unwrap();
        let [tails, densities] = [standard.sf(&distances), standard.pdf(&distances)];
        for ((&t, tail), density) in distances.iter().zip(tails.unwrap()).zip(densities.unwrap()) {
            for (found, ln) in [(tail, family.ln_cdf(-t, dof)), (density, family.ln_pdf(t, dof))] {
                let tolerance = match family {
                    Family::StudentT => 3e-12,
                    _ => 2e-15 * (1.0 - ln).min(700.0),
                };
                let expected = ln.exp();
                let is_close = (found - expected).abs() <= tolerance * expected + 1e-306;
                assert!(is_close, "{family:?} {dof:e} at {t}: {found:e} for {expected:e}");
            }
        }
    }
}

/// Only the portable path has no fused multiply-add, so its last digits give it away.
#[test]
fn mixden_isa_chooses_the_path_and_each_meets_the_references() {
    const IS_CHILD: &str = "MIXDEN_TEST_CHILD";
    let digits = || format!("{:?}", normals(&[[1.0, 0.0, 1.0]]).sf(&midpoints(0.0, 9.0, 100)));
    if std::env::var_os(IS_CHILD).is_some() {
        return println!("{}", digits());
    }
    let tests = [
        "instruction_sets::mixden_isa_chooses_the_path_and_each_meets_the_references",
        "instruction_sets::lanes_agree_with_the_scalar_formulas",
        "reference::every_query_agrees_to_ten_digits",
        "shortcuts::a_table_of_kernels_agrees_with_the_kernels",
    ];
    let own = Isa::active().name();
    for isa in Isa::available().into_iter().map(Isa::name).filter(|&isa| isa != own) {
        let mut program = Command::new(std::env::current_exe().unwrap());
        program.args(["--exact", "--show-output"]).args(tests);
        let output = program.env("MIXDEN_ISA", isa).env(IS_CHILD, "1").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && printed.contains(" 4 passed"), "{isa}: {printed}");
        if [isa, own].contains(&"portable") {
            assert!(printed.contains("Ok([") && !printed.contains(&digits()), "{isa} ran as {own}");
        }
    }
}
