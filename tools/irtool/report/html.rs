//! Puts the page's files and its data into one document.

use serde_json::Value;

/// JavaScript modules, each after those that it imports.
const SCRIPTS: [&str; 9] = [
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/layout.js"),
    include_str!("page/graph.js"),
    include_str!("page/listing.js"),
    include_str!("page/traces.js"),
    include_str!("page/function.js"),
    include_str!("page/overview.js"),
    include_str!("page/main.js"),
];

/// Each function has an element of its own, which the page parses only when it is shown.
pub fn page(index: &Value, functions: impl Iterator<Item = Value>) -> String {
    let mut page = String::from(include_str!("page/index.html"));
    page.extend(["<style>\n", include_str!("page/style.css"), "</style>\n"]);
    add_data(&mut page, "index", index);
    for (number, details) in functions.enumerate() {
        add_data(&mut page, &format!("function{number}"), &details);
    }
    // Joined into one module, the scripts need no imports.
    let lines = SCRIPTS.iter().flat_map(|script| script.split_inclusive('\n'));
    page += "<script type=\"module\">\n";
    page.extend(lines.filter(|line| !line.starts_with("import ")));
    page + "</script>\n"
}

/// All of the user's text enters the page here. Without `<`, none of it can end the element.
fn add_data(page: &mut String, id: &str, data: &Value) {
    let json = data.to_string().replace('<', "\\u003c");
    page.extend(["<script type=\"application/json\" id=\"", id, "\">", &json, "</script>\n"]);
}
