//! Any text, in any dialect, gives an answer whose edges all start at columns that it says are used.
#![no_main]

use lineagedb::api::SqlRequest;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (dialect, script) = text.split_once(": ").unwrap_or(("generic", text));
    let mut request = SqlRequest::new(script);
    request.dialect = Some(dialect.into());
    let tables = [("a", "id k p q"), ("b", "id k s"), ("t", "x y")];
    request.tables =
        tables.map(|(name, columns)| (name.into(), columns.split(' ').map(String::from).collect())).into();
    let answer = request.run();
    for edge in &answer.columns {
        assert!(answer.uses.contains(&format!("{}#{}", edge.source_table, edge.source_column)));
    }
});
