//! A horizontal bar chart in SVG. It has no background, and its colours are middle tones that read
//! on light and dark pages alike.

const TEXT: &str = "#747d88";
const PLAIN_BAR: &str = "#8c959f";
const HIGHLIGHT: &str = "#2f7de1";

const WIDTH: usize = 760;
/// Room on the left for a label in a wider font.
const MARGIN: usize = 30;
const BARS_LEFT: f64 = 230.0;
const LONGEST_BAR: f64 = 400.0;
const TITLE_HEIGHT: usize = 44;
const ROW_HEIGHT: usize = 26;
const GROUP_GAP: usize = 16;

pub struct Bar {
    pub label: String,
    pub ratio: f64,
    /// Follows the ratio, in lighter type.
    pub note: String,
    pub highlighted: bool,
}

/// Draws the groups on one scale. No text may contain markup.
pub fn render(title: &str, groups: &[Vec<Bar>]) -> String {
    let highest = groups.iter().flatten().map(|bar| bar.ratio).fold(1.0, f64::max);
    let (mut rows, mut top) = (String::new(), TITLE_HEIGHT);
    for group in groups {
        for bar in group {
            rows += &row(bar, top, bar.ratio / highest * LONGEST_BAR);
            top += ROW_HEIGHT;
        }
        top += GROUP_GAP;
    }
    let height = top - GROUP_GAP;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{outer}" height="{height}" viewBox="-{MARGIN} 0 {outer} {height}" role="img" font-family="Helvetica, Arial, sans-serif" font-size="14" fill="{TEXT}">
<title>{title}</title>
<text x="{middle}" y="22" text-anchor="middle" font-size="15" font-weight="bold">{title}</text>
{rows}</svg>
"#,
        middle = WIDTH / 2,
        outer = WIDTH + MARGIN
    )
}

fn row(bar: &Bar, top: usize, length: f64) -> String {
    let Bar { label, ratio, note, highlighted } = bar;
    let (fill, ink, weight) =
        if *highlighted { (HIGHLIGHT, HIGHLIGHT, "bold") } else { (PLAIN_BAR, TEXT, "normal") };
    let (label_x, ratio_x) = (BARS_LEFT - 10.0, BARS_LEFT + length + 8.0);
    format!(
        r#"<g transform="translate(0 {top})">
  <text x="{label_x}" y="14" text-anchor="end" fill="{ink}" font-weight="{weight}">{label}</text>
  <rect x="{BARS_LEFT}" width="{length:.1}" height="18" rx="2" fill="{fill}"/>
  <text x="{ratio_x:.1}" y="14"><tspan fill="{ink}" font-weight="{weight}">{ratio:.1}×</tspan><tspan dx="8" font-size="12">{note}</tspan></text>
</g>
"#
    )
}
