//! `show`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use crate::api::print::text::{self, printable};
use crate::api::print::{Csv, Report, failures};
use crate::api::{Reply, ShowAnswer};
use crate::model::{Facet, Field, set_of};
use crate::query::Description;

fn schema(about: &Description) -> impl Iterator<Item = [String; 4]> {
    let mut tags = BTreeMap::<_, Vec<_>>::new();
    for tag in &about.tags {
        tags.entry(tag.column.as_ref()).or_default().push(tag);
    }
    let row = move |it: &Field| {
        [
            it.name.clone(),
            text::or_blank(it.data_type.as_ref()),
            text::join(tags.get(&Some(&it.name)).into_iter().flatten()),
            text::or_blank(it.description.as_ref()),
        ]
    };
    [["column", "type", "tags", "description"].map(String::from)]
        .into_iter()
        .chain(about.schema.iter().map(row))
}

impl Report for Reply<ShowAnswer> {
    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let about = &self.about;
        writeln!(
            out,
            "{} {} at {}{}\n",
            text::capital(about.node.kind()),
            printable(&about.node.to_string()),
            self.at,
            text::known(self)
        )?;
        let unlisted = about.tags.iter().filter_map(|tag| Some((tag, tag.column.as_ref()?)));
        let listed = set_of(about.schema.iter().map(|field| &field.name));
        let unlisted = unlisted.filter(|(_, column)| !listed.contains(column));
        let rows = [
            ("type", text::or_blank(about.node_type.as_ref())),
            ("description", text::or_blank(about.description.as_ref())),
            ("aliases", text::join(&about.aliases)),
            ("owners", text::join(&about.owners)),
            ("tags", text::join(about.tags.iter().filter(|tag| tag.column.is_none()))),
            ("column tags", text::join(unlisted.map(|(tag, column)| format!("{column}: {tag}")))),
            ("properties", text::join(about.properties.iter().map(|it| format!("{it} ({})", it.source)))),
            (
                if about.dropped { "dropped" } else { "last seen" },
                about.last_seen.map_or_else(|| "in no event by then".into(), |time| time.to_string()),
            ),
            (
                "gone",
                if about.gone { "from its dbt project; the table may still be there" } else { "" }.into(),
            ),
            ("other columns", text::join(&self.other_columns)),
            ("facets", text::join(about.facets.iter().map(Facet::name))),
        ];
        text::properties(out, rows)?;
        if !about.schema.is_empty() {
            writeln!(out).and_then(|()| text::table(out, schema(about)))?;
        }
        for it in &self.lineage {
            writeln!(out)?;
            let rows = [
                ("lineage from", format!("{} ({})", text::name(&it.by), it.origin)),
                ("expression", text::or_blank(it.expression.as_ref())),
                ("direct", text::names(&it.direct)),
                ("indirect", text::names(&it.indirect)),
            ];
            text::properties(out, rows)?;
        }
        failures::tests(out, &about.failed_tests)?;
        failures::runs(out, self.failed_runs.iter())
    }

    /// The schema.
    fn csv(&self, out: &mut Csv<'_>) -> io::Result<()> {
        schema(&self.about).try_for_each(|row| out.row(row))
    }
}
