//! The explorer's files, which are part of the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

macro_rules! files {
    ($($name:literal,)+) => {
        &[$(($name, include_str!(concat!("explorer/", $name))),)+]
    };
}

const FILES: &[(&str, &str)] = files![
    "index.html",
    "style.css",
    "api.js",
    "box.js",
    "camera.js",
    "details.js",
    "dom.js",
    "fold.js",
    "graph.js",
    "home.js",
    "incident.js",
    "list.js",
    "load.js",
    "main.js",
    "marks.js",
    "names.js",
    "notices.js",
    "panels.js",
    "plot.js",
    "reach.js",
    "runs.js",
    "scene.js",
    "search.js",
    "timeline.js",
    "view.js",
    "why.js",
    "widgets.js",
    "vendor/d3.js",
    "vendor/d3.LICENSE.txt",
    "vendor/dagre.js",
    "vendor/dagre.LICENSE.txt",
];

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, text)| {
        let media_type = match name.rsplit_once('.').unwrap_or_default().1 {
            "html" => "text/html; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "js" => "text/javascript; charset=utf-8",
            _ => "text/plain; charset=utf-8",
        };
        let path = format!("/{}", name.trim_end_matches("index.html"));
        router.route(&path, get(async move || ([(header::CONTENT_TYPE, media_type)], text)))
    })
}
