//! Pieces of a page. Every text that they are given is escaped.

use crate::plain_text::printable;
use crate::verdict::result_tables::ResultTable;

pub(crate) fn escape(text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    printable(&text.replace('"', "&quot;"))
}

/// An element that holds only text.
pub(crate) fn element(tag: &str, text: &str) -> String {
    format!("<{tag}>{}</{tag}>", escape(text))
}

/// A heading, a paragraph on how to read what follows, and some HTML; nothing if that is empty.
pub(crate) fn section(title: &str, guide: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    format!("<section>{}{}{body}</section>\n", element("h2", title), element("p", guide))
}

/// Charts side by side, as far as the screen allows.
pub(crate) fn grid(charts: impl IntoIterator<Item = String>) -> String {
    let charts: String = charts.into_iter().collect();
    if charts.is_empty() { charts } else { format!("<div class=\"grid\">{charts}</div>") }
}

pub(crate) fn table(table: &ResultTable) -> String {
    if table.is_empty() {
        return String::new();
    }
    let row = |(index, cells): (usize, &Vec<String>)| {
        let cells = cells.iter().map(|cell| element(if index == 0 { "th" } else { "td" }, cell));
        format!("<tr>{}</tr>", cells.collect::<String>())
    };
    let rows: String = table.rows.iter().enumerate().map(row).collect();
    let title = element("h3", &table.title);
    format!("{title}<div class=\"scroll\" tabindex=\"0\"><table>{rows}</table></div>")
}

/// Tables side by side, as far as the screen allows.
pub(crate) fn side_by_side(tables: &[ResultTable]) -> String {
    let tables =
        tables.iter().filter(|it| !it.is_empty()).map(|it| format!("<div>{}</div>", table(it)));
    format!("<div class=\"beside\">{}</div>", tables.collect::<String>())
}

/// Some HTML that stays folded until it is asked for.
pub(crate) fn folded(summary: &str, body: &str) -> String {
    format!("<details>{}{body}</details>", element("summary", summary))
}

/// The policy lets the page load and run nothing.
pub(crate) fn page(title: &str, body: &str) -> String {
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" \
         content=\"default-src 'none'; style-src 'unsafe-inline'\">\
         {}<style>{}</style></head>\n<body>{}{body}</body></html>\n",
        element("title", title),
        include_str!("style.css"),
        element("h1", title),
    )
}
