//! A chart in SVG that stretches to any width while its lettering keeps its size.

use mixden_data::text::{fine_percent, rounded, show_date};

use crate::report::html::{element, escape};

/// The side of the square in which marks are drawn.
const SIDE: f64 = 1000.0;
const HEIGHT: usize = 170;
const CHARACTER_PIXELS: f64 = 6.3;
/// The characters that fit along the bottom of a chart on a phone.
const LINE_CHARACTERS: usize = 44;
const DAY: f64 = 86_400.0;
const YEAR: f64 = 365.2425 * DAY;

pub(crate) type ChartPoint = [f64; 2];

/// A range, with its labelled ticks.
pub(crate) struct ChartAxis {
    low: f64,
    high: f64,
    ticks: Vec<(f64, String)>,
}

impl ChartAxis {
    pub fn numbers(low: f64, high: f64) -> Self {
        let is_wide = high - low > 1e-12 * low.abs();
        let margin = if is_wide { 0.0 } else { (1e-3 * low.abs()).max(1.0) };
        let (low, high) = (low - margin, high + margin);
        let labelled = |count| {
            let (step, values) = round_values(low, high, count);
            let digits = ((low.abs().max(high.abs()) / step).log10() as usize + 2).min(16);
            Vec::from_iter(values.into_iter().map(|value| (value, rounded(value, digits))))
        };
        let ticks = labelled(6.0);
        let room: usize = ticks.iter().map(|(_, label)| label.len() + 2).sum();
        Self { low, high, ticks: if room > LINE_CHARACTERS { labelled(3.5) } else { ticks } }
    }

    /// [`Self::numbers`], with a little room at each end.
    pub fn around(low: f64, high: f64) -> Self {
        Self::numbers(low - 0.04 * (high - low), high + 0.04 * (high - low))
    }

    pub fn shares(high: f64) -> Self {
        let ticks = round_values(0.0, high, 5.0).1.into_iter().map(|at| (at, fine_percent(at)));
        Self { low: 0.0, high, ticks: ticks.collect() }
    }

    pub fn dates(low: f64, high: f64) -> Self {
        let (low, high) = if high > low { (low, high) } else { (low - DAY, high + DAY) };
        let ticks = if high - low > 3.0 * YEAR {
            let years = round_values(1970.0 + low / YEAR, 1970.0 + high / YEAR, 6.0).1;
            let whole = years.into_iter().filter(|year| year.fract() == 0.0);
            whole.map(|year| ((year - 1970.0) * YEAR, year.to_string())).collect()
        } else {
            let (unit, places) = if high - low > 6.0 * DAY {
                (DAY, &[0.15, 0.5, 0.85][..])
            } else {
                (1.0, &[0.25, 0.75][..])
            };
            let times =
                places.iter().map(|share| ((low + share * (high - low)) / unit).round() * unit);
            times.map(|time| (time, show_date(time))).collect()
        };
        Self { low, high, ticks }
    }

    /// Names at 0, 1, …, cut to `length` characters.
    pub fn names(names: &[String], length: usize) -> Self {
        let cut = |name: &String| match name.chars().count() > length {
            true => name.chars().take(length - 1).chain(['…']).collect(),
            false => name.clone(),
        };
        let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, cut(name)));
        Self { low: -0.5, high: names.len() as f64 - 0.5, ticks: ticks.collect() }
    }

    /// [`Self::names`], side by side.
    pub fn row_of_names(names: &[String]) -> Self {
        Self::names(names, (LINE_CHARACTERS / names.len().max(1)).max(2))
    }

    fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }
}

/// A step of 1, 2 or 5 times a power of ten, and at most about `count` of its multiples.
fn round_values(low: f64, high: f64, count: f64) -> (f64, Vec<f64>) {
    let least = (high - low) / count;
    let power = 10f64.powf(least.log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().map(|k| k * power).find(|&step| step >= least * 0.999);
    let step = step.unwrap_or(10.0 * power);
    let values = (0..=count as u32 + 1).map(|k| ((low / step).ceil() + f64::from(k)) * step);
    (step, values.filter(|&value| value <= high + 1e-9 * step).collect())
}

/// Marks are drawn in the order given; their classes are in `style.css`.
pub(crate) struct Chart {
    x: ChartAxis,
    y: ChartAxis,
    marks: String,
    pub height: usize,
}

impl Chart {
    pub fn new(x: ChartAxis, y: ChartAxis) -> Self {
        let rules = Vec::from_iter(y.ticks.iter().map(|&(at, _)| [[x.low, at], [x.high, at]]));
        let mut chart = Self { x, y, marks: String::new(), height: HEIGHT };
        chart.lines("rule", rules);
        chart
    }

    /// A line, or a filled shape, through each run of points.
    pub fn lines<R: IntoIterator<Item = ChartPoint>>(
        &mut self,
        class: &str,
        runs: impl IntoIterator<Item = R>,
    ) {
        let mut path = String::new();
        for run in runs {
            let points = run.into_iter().filter(|point| !point[0].is_nan() && !point[1].is_nan());
            for (index, [x, y]) in points.enumerate() {
                let [x, y] =
                    [self.x.share(x), 1.0 - self.y.share(y)].map(|at| at.clamp(-9.0, 9.0) * SIDE);
                path += &format!("{}{x:.0} {y:.0}", if index == 0 { 'M' } else { 'L' });
            }
        }
        self.marks += &format!("<path class=\"{class}\" d=\"{path}\"/>");
    }

    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = ChartPoint>) {
        self.lines(class, [points]);
    }

    /// The area between two curves, given as x, low and high.
    pub fn band(&mut self, class: &str, edges: &[[f64; 3]]) {
        let back = edges.iter().rev().map(|&[x, _, high]| [x, high]);
        self.line(class, edges.iter().map(|&[x, low, _]| [x, low]).chain(back));
    }

    /// Rectangles, given by opposite corners.
    pub fn boxes(&mut self, class: &str, corners: impl IntoIterator<Item = [ChartPoint; 2]>) {
        self.lines(class, corners.into_iter().map(|[a, b]| [a, [a[0], b[1]], b, [b[0], a[1]]]));
    }

    /// Dots, which are lines of no length with round ends.
    pub fn dots(&mut self, class: &str, points: impl IntoIterator<Item = ChartPoint>) {
        self.lines(class, points.into_iter().map(|point| [point, point]));
    }

    pub fn upright(&mut self, class: &str, x: f64) {
        self.line(class, [[x, self.y.low], [x, self.y.high]]);
    }

    pub fn figure(&self, title: &str, remark: &str, x_label: &str) -> String {
        let mut labels = String::new();
        let mut label =
            |place: String, text: &str| labels += &format!("<text {place}>{}</text>", escape(text));
        let below = |share: f64, drop: u32| {
            format!("x=\"{:.1}%\" y=\"100%\" dy=\"{drop}\" text-anchor=\"middle\"", 100.0 * share)
        };
        self.x.ticks.iter().for_each(|(at, text)| label(below(self.x.share(*at), 15), text));
        label(below(0.5, 31), x_label);
        for (at, text) in &self.y.ticks {
            let height = 100.0 * (1.0 - self.y.share(*at));
            label(format!("x=\"-6\" y=\"{height:.1}%\" dy=\"4\" text-anchor=\"end\""), text);
        }
        let longest = self.y.ticks.iter().map(|(_, text)| text.chars().count()).max().unwrap_or(0);
        format!(
            "<figure><figcaption>{}{}</figcaption><div class=\"plot\" style=\"padding-left:{:.0}px\">\
             <svg height=\"{}\" role=\"img\" aria-label=\"{}\">\
             <svg viewBox=\"0 0 {SIDE} {SIDE}\" preserveAspectRatio=\"none\">{}</svg>{labels}</svg>\
             </div></figure>\n",
            element("b", title),
            escape(remark),
            14.0 + CHARACTER_PIXELS * longest as f64,
            self.height,
            escape(title),
            self.marks,
        )
    }
}
