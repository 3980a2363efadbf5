"""The methods and the keywords that follow from the library's requests. `tests/cli/python.rs` writes this."""

# fmt: off
from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._types import Age, Names, Path, Time, Window

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._answer import Answer

WINDOWS = {"between", "during", "flow"}
AGES = {"keep", "unseen_for"}


class IngestKeywords(TypedDict, total=False):
    source: str | None
    """Who claims the edges of edge lists; edges by default. A source ends only its own edges. For a manifest, the name of its project. For SQL, the namespace of its jobs; sql or queries by default. `unload` takes a load back by this name."""
    namespace: str | None
    """The namespace of tables, as OpenLineage events have it. SQL needs one, and so does a manifest of which the store knows no table. For an edge list that gives none, it is default by default."""
    at: Time | None
    """Take edge lists without time columns as all of the source's edges from this time on. Manifests and scripts hold from then on. For a catalog, the time of its dump."""
    delimiter: str | None
    """What separates the cells of a table: one character, or the word tab. By default, whichever of , ; | and tab splits its header."""
    skip_invalid: bool
    """Load the rest and count the rejects, instead of stopping at a bad event or row."""
    allow_empty: bool
    """Let an empty snapshot or manifest end edges, and a load understand none of its records."""
    dialect: str | None
    """The dialect of SQL, from those that `sql` lists; by default the namespace's, or generic."""
    database: str | None
    """The database of a table whose name in the SQL gives none."""
    schema: str | None
    """The schema of a table whose name in the SQL gives none."""


class DownstreamKeywords(TypedDict, total=False):
    depth: int | None
    """Go at most this many hops. A hop is dataset to dataset."""
    column: Names | None
    """Follow these columns of each start. NAME#COLUMN does the same."""
    direct: bool
    """Along column edges, follow values only, not filters and join keys."""
    stop_at_masking: bool
    """Along column edges, do not follow data past where it is hashed or otherwise masked."""
    kind: Literal["dataset", "job", "column"] | None
    """List only nodes of this kind."""
    namespace: Names | None
    """List only nodes in these namespaces. They also settle which start an ambiguous name means."""
    tag: Names | None
    """List only nodes with one of these tags: key, or key=value."""
    owner: Names | None
    """List only nodes with one of these owners."""
    owners: bool
    """Add whom to notify: each owner with its nodes."""
    limit: int | None
    """List at most this many nodes, the nearest first."""
    order: bool
    """List each node after all that feed it, with the nodes of a cycle in one step."""
    parents: bool
    """Give each node of a traversal its parent: the listed node or the start from which it was reached."""
    edges: bool
    """Add the edges."""
    dbt: bool
    """Add what selects each node in `dbt build -s`."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class UpstreamKeywords(TypedDict, total=False):
    depth: int | None
    """Go at most this many hops. A hop is dataset to dataset."""
    column: Names | None
    """Follow these columns of each start. NAME#COLUMN does the same."""
    direct: bool
    """Along column edges, follow values only, not filters and join keys."""
    stop_at_masking: bool
    """Along column edges, do not follow data past where it is hashed or otherwise masked."""
    kind: Literal["dataset", "job", "column"] | None
    """List only nodes of this kind."""
    namespace: Names | None
    """List only nodes in these namespaces. They also settle which start an ambiguous name means."""
    tag: Names | None
    """List only nodes with one of these tags: key, or key=value."""
    owner: Names | None
    """List only nodes with one of these owners."""
    owners: bool
    """Add whom to notify: each owner with its nodes."""
    limit: int | None
    """List at most this many nodes, the nearest first."""
    order: bool
    """List each node after all that feed it, with the nodes of a cycle in one step."""
    parents: bool
    """Give each node of a traversal its parent: the listed node or the start from which it was reached."""
    edges: bool
    """Add the edges."""
    dbt: bool
    """Add what selects each node in `dbt build -s`."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class PathKeywords(TypedDict, total=False):
    direct: bool
    """Along column edges, follow values only, not filters and join keys."""
    stop_at_masking: bool
    """Along column edges, do not follow data past where it is hashed or otherwise masked."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class BetweenKeywords(TypedDict, total=False):
    direct: bool
    """Along column edges, follow values only, not filters and join keys."""
    stop_at_masking: bool
    """Along column edges, do not follow data past where it is hashed or otherwise masked."""
    kind: Literal["dataset", "job", "column"] | None
    """List only nodes of this kind."""
    namespace: Names | None
    """List only nodes in these namespaces. They also settle which start an ambiguous name means."""
    tag: Names | None
    """List only nodes with one of these tags: key, or key=value."""
    owner: Names | None
    """List only nodes with one of these owners."""
    owners: bool
    """Add whom to notify: each owner with its nodes."""
    limit: int | None
    """List at most this many nodes, the nearest first."""
    order: bool
    """List each node after all that feed it, with the nodes of a cycle in one step."""
    parents: bool
    """Give each node of a traversal its parent: the listed node or the start from which it was reached."""
    edges: bool
    """Add the edges."""
    dbt: bool
    """Add what selects each node in `dbt build -s`."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class SelectKeywords(TypedDict, total=False):
    exclude: Names | None
    """Leave out what this selects."""
    kind: Literal["dataset", "job", "column"] | None
    """List only nodes of this kind."""
    namespace: Names | None
    """List only nodes in these namespaces. They also settle which start an ambiguous name means."""
    tag: Names | None
    """List only nodes with one of these tags: key, or key=value."""
    owner: Names | None
    """List only nodes with one of these owners."""
    owners: bool
    """Add whom to notify: each owner with its nodes."""
    limit: int | None
    """List at most this many nodes, the nearest first."""
    order: bool
    """List each node after all that feed it, with the nodes of a cycle in one step."""
    parents: bool
    """Give each node of a traversal its parent: the listed node or the start from which it was reached."""
    edges: bool
    """Add the edges."""
    dbt: bool
    """Add what selects each node in `dbt build -s`."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class EdgesKeywords(TypedDict, total=False):
    upstream: bool
    """Only edges into the node."""
    downstream: bool
    """Only edges out of the node."""
    limit: int | None
    """List at most this many."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class DiffKeywords(TypedDict, total=False):
    upstream: bool
    """Compare what is upstream."""
    downstream: bool
    """Compare what is downstream, which is the default."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class HistoryKeywords(TypedDict, total=False):
    upstream: bool
    """Only edges into the node."""
    downstream: bool
    """Only edges out of the node."""
    during: Window | None
    """Only changes in this window."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class TopKeywords(TypedDict, total=False):
    at: Time | None
    """Rank as of this time; now by default."""
    limit: int | None
    """List this many; 20 by default."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class LogKeywords(TypedDict, total=False):
    limit: int | None
    """List this many, the latest first; 20 by default."""
    known_at: int | Time | None
    """Start from this commit, or from the last one made by this time."""


class ShowKeywords(TypedDict, total=False):
    at: Time | None
    """As of this time; now by default."""
    namespace: str | None
    """Settles which node an ambiguous name means."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""
    facet: str | None
    """Give only this facet, as it was sent."""


class SearchKeywords(TypedDict, total=False):
    columns: bool
    """Find columns instead. It reads every schema, so it takes longer."""
    limit: int | None
    """List at most this many; 50 by default."""


class RunsKeywords(TypedDict, total=False):
    readers: bool
    """For a dataset, list the runs that read it or a view of it instead. Tests do not count."""
    during: Window | None
    """Only runs that overlap this window: A..B, 30d, "last week"."""
    state: Names | None
    """Only runs in one of these states: completed, failed, aborted or unfinished."""
    facet: Names | None
    """Only runs with these values in their facets, such as processing_engine.version=3.5.1."""
    outputs: bool
    """List the datasets that all those runs wrote, instead of the runs."""
    limit: int | None
    """List at most this many, the latest first; 50 by default, and in Python all."""
    after: str | None
    """Go on from the page whose `next` this is."""
    namespace: str | None
    """Settles which node an ambiguous name means."""


class EventsKeywords(TypedDict, total=False):
    run: str | None
    """Only those of the run with this id."""
    commit: int | None
    """Only those that this commit loaded."""
    during: Window | None
    """Only those dated in this window: A..B, 30d, "last week"."""
    limit: int | None
    """List at most this many, the earliest first; 1,000 by default."""
    after: str | None
    """Go on from the page whose `next` this is."""
    namespace: str | None
    """Settles which node an ambiguous name means."""


class WhyKeywords(TypedDict, total=False):
    at: Time | None
    """As things stood at this time; now by default."""
    since: Time | None
    """When it was last known to be right. By default, only what is new in its last run is looked at."""
    namespace: str | None
    """Settles which node an ambiguous name means."""
    limit: int | None
    """List at most this many suspects; 20 by default."""
    turns: bool
    """In JSON, add the latest runs of each suspect's job, with their usual rows and durations."""


class TraceKeywords(TypedDict, total=False):
    partition: str | None
    """Only this partition of it, such as day=2026-03-01. A partition's path as the name does the same."""
    at: Time | None
    """As things stood at this time; now by default."""
    namespace: str | None
    """Settles which dataset an ambiguous name means."""
    all: bool
    """Follow every write back to the last that replaced the contents, not only the latest."""


class TaintKeywords(TypedDict, total=False):
    between: Window | None
    """When they held bad data, which is usually until the next write: A..B, a date, 6h. Leave B out if they still do."""
    partition: Names | None
    """Only these partitions were bad, such as day=2026-03-01. A partition's path as a name does the same."""
    run: Names | None
    """In place of a window, the ids of the runs that wrote bad data. The runs that they started count too. A dbt command's invocation id stands for all of its runs."""
    at: Time | None
    """As things stood at this time; now by default."""
    namespace: str | None
    """Settles which dataset an ambiguous name means."""
    owners: bool
    """Add whom to notify: each owner with its datasets that are not clean, and its jobs to run again."""
    dbt: bool
    """Add the dbt commands that clean what is not clean."""


class DoctorKeywords(TypedDict, total=False):
    limit: int | None
    """List at most this many findings of each kind; 20 by default."""


class AnnotateKeywords(TypedDict, total=False):
    target: str | None
    """Set those of the edge to this node."""
    source: str | None
    """On whose word; manual by default. `unload` takes it back by this name."""
    from_: Time | None
    """From this time on; now by default."""
    to: Time | None
    """Until this time."""
    always: bool
    """For all of the past too."""
    namespace: str | None
    """Settles an ambiguous name."""


class LinkKeywords(TypedDict, total=False):
    from_: Time | None
    """From this time on; now by default."""
    to: Time | None
    """Until this time."""
    always: bool
    """For all of the past too."""
    namespace: str | None
    """Settles an ambiguous name. In a link, a name that is new becomes a dataset here."""
    note: str | None
    """Why, for whoever lists the overrides."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class UnlinkKeywords(TypedDict, total=False):
    from_: Time | None
    """From this time on; now by default."""
    to: Time | None
    """Until this time."""
    always: bool
    """For all of the past too."""
    namespace: str | None
    """Settles an ambiguous name. In a link, a name that is new becomes a dataset here."""
    note: str | None
    """Why, for whoever lists the overrides."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class RetireKeywords(TypedDict, total=False):
    unseen_for: Age | None
    """Every job with edges that no event has mentioned for this long, such as 90d."""
    at: Time | None
    """When their edges end; now by default."""
    note: str | None
    """Why, for whoever lists the overrides."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class AliasKeywords(TypedDict, total=False):
    namespace: str | None
    """Settles an ambiguous name. A name that is new is taken to be here."""
    note: str | None
    """Why, for whoever lists the overrides."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class SplitKeywords(TypedDict, total=False):
    note: str | None
    """Why, for whoever lists the overrides."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class CleanKeywords(TypedDict, total=False):
    partition: Names | None
    """Only these partitions, such as day=2026-03-01. A partition's path as a name does the same."""
    at: Time | None
    """When they were mended; now by default."""
    namespace: str | None
    """Settles which dataset an ambiguous name means."""
    note: str | None
    """Why, for whoever lists the overrides."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class UnloadKeywords(TypedDict, total=False):
    run: str | None
    """Take back the run with this id."""
    commit: int | None
    """Take back what this commit loaded, unless another loaded it too."""
    at: Time | None
    """Of a dbt project, only the manifest of this time."""
    namespace: str | None
    """Of a dbt project, only what was loaded under this namespace."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class EraseKeywords(TypedDict, total=False):
    text: str | None
    """Blank this text wherever it is stored, in any case."""
    namespace: str | None
    """Settles which node an ambiguous name means."""
    dry_run: bool
    """Say what would be done, and change nothing."""


class CompactKeywords(TypedDict, total=False):
    before: Time | None
    """Compact the runs that ended before this time."""
    keep: Age | None
    """Keep this much run history, such as 30d. It is stored."""
    namespace: Names | Mapping[str, Time] | None
    """Give the jobs of a namespace their own horizon: NAMESPACE=AGE, or a time. It is stored."""
    hold: Names | None
    """Keep the runs of these jobs, or those that read or wrote these datasets. A hold is stored."""
    release: Names | None
    """End these holds."""
    forget_before: Time | None
    """Also forget, for good, the edges that had ended by this time, and what the store knew before it."""
    archive: Path | None
    """First write the runs that go into this folder, as OpenLineage events. It is stored. It is no backup, as it lacks the kept runs, edge lists and manifests."""
    no_archive: bool
    """Remove runs with no archive, and clear the stored one."""
    dry_run: bool
    """Count what would go, and change nothing."""


class CheckKeywords(TypedDict, total=False):
    namespace: str | None
    """The namespace of the manifest's tables, if its project is in several."""
    source: str | None
    """The name of its project, if that was loaded under another."""
    at: Time | None
    """At this instant: 2026-03-01T14:00:00Z, a date, yesterday, "7 days ago"; now by default."""
    during: Window | None
    """At any instant of this window: A..B (without B), a date, 2026-03, 2026-Q1, 30d, "last week"."""
    flow: Window | None
    """Where data could have gone in this window, taking edges in time order."""
    known_at: int | Time | None
    """Use only what the store knew after this commit, or at this time."""


class ExportKeywords(TypedDict, total=False):
    format: Literal["parquet", "csv", "neo4j", "datahub"] | None
    """Which files to write; Parquet by default."""


class SqlKeywords(TypedDict, total=False):
    dialect: str | None
    """One of snowflake, bigquery, postgres, redshift, spark, databricks, hive, trino, duckdb, mysql, tsql, clickhouse, oracle, sqlite and teradata; generic by default."""
    database: str | None
    """The database of a table whose name gives none."""
    schema: str | None
    """The schema of a table whose name gives none."""
    tables: Mapping[str, Iterable[str]] | None
    """The dotted names of tables, each with all of its columns in order."""


class Caller:
    def _call(self, operation: str, keywords: Mapping[str, Any]) -> Answer:
        raise NotImplementedError


class Asking(Caller):
    def between(self, from_: str, to: str, **keywords: Unpack[BetweenKeywords]) -> Answer:
        """Lists all that is downstream of one node and upstream of another."""
        return self._call("between", {"from": from_, "to": to, **keywords})

    def select(self, expression: Names, **keywords: Unpack[SelectKeywords]) -> Answer:
        """Lists nodes by dbt's selection syntax."""
        return self._call("select", {"expression": expression, **keywords})

    def edges(self, name: str, **keywords: Unpack[EdgesKeywords]) -> Answer:
        """Lists a node's own edges, each with who claims it and its properties."""
        return self._call("edges", {"name": name, **keywords})

    def diff(self, name: str, from_: Time, to: Time | None = None, **keywords: Unpack[DiffKeywords]) -> Answer:
        """Finds what a node's lineage gained and lost between two times."""
        return self._call("diff", {"name": name, "from": from_, "to": to, **keywords})

    def run_diff(self, first: str, second: str) -> Answer:
        """Finds how two runs differ."""
        return self._call("run-diff", {"first": first, "second": second})

    def history(self, name: str, **keywords: Unpack[HistoryKeywords]) -> Answer:
        """Lists each change to a node's own edges."""
        return self._call("history", {"name": name, **keywords})

    def top(self, **keywords: Unpack[TopKeywords]) -> Answer:
        """Ranks datasets by how much is downstream."""
        return self._call("top", {**keywords})

    def log(self, **keywords: Unpack[LogKeywords]) -> Answer:
        """Lists commits, whose numbers other questions can be asked about."""
        return self._call("log", {**keywords})

    def show(self, name: str, **keywords: Unpack[ShowKeywords]) -> Answer:
        """Finds a node's schema, owners, tags, aliases and facets."""
        return self._call("show", {"name": name, **keywords})

    def search(self, text: Names, **keywords: Unpack[SearchKeywords]) -> Answer:
        """Finds datasets and jobs by part of their name."""
        return self._call("search", {"text": text, **keywords})

    def stats(self) -> Answer:
        """Counts what the store holds."""
        return self._call("stats", {})

    def runs(self, name: str | None = None, **keywords: Unpack[RunsKeywords]) -> Answer:
        """Lists runs, or finds one."""
        return self._call("runs", {"name": name, **keywords})

    def events(self, name: str | None = None, **keywords: Unpack[EventsKeywords]) -> Answer:
        """Lists the events that the store holds, as they were sent but for their secrets."""
        return self._call("events", {"name": name, **keywords})

    def why(self, name: str, **keywords: Unpack[WhyKeywords]) -> Answer:
        """Finds why a dataset is wrong or late: what was unusual upstream, the likeliest cause first."""
        return self._call("why", {"name": name, **keywords})

    def trace(self, name: str, **keywords: Unpack[TraceKeywords]) -> Answer:
        """Finds which runs made a dataset what it was."""
        return self._call("trace", {"name": name, **keywords})

    def taint(self, name: Names | None = None, **keywords: Unpack[TaintKeywords]) -> Answer:
        """Finds where bad data went, and which jobs to run again."""
        return self._call("taint", {"name": name, **keywords})

    def doctor(self, **keywords: Unpack[DoctorKeywords]) -> Answer:
        """Finds what looks wrong in the store, each thing with its evidence and its remedy. It reads all names and runs."""
        return self._call("doctor", {**keywords})

    def naming(self) -> Answer:
        """Finds the naming rules."""
        return self._call("naming", {})

    def overrides(self) -> Answer:
        """Lists the corrections that were made by hand."""
        return self._call("overrides", {})

    def retention(self) -> Answer:
        """Finds the stored retention policy."""
        return self._call("retention", {})

    def export(self, folder: Path, **keywords: Unpack[ExportKeywords]) -> Answer:
        """Writes nodes, edges and runs as Parquet or CSV, or for Neo4j or DataHub."""
        return self._call("export", {"folder": folder, **keywords})


class Acting(Caller):
    def fold(self) -> Answer:
        """Commits the events that wait in the journal, and gives a commit that has them all. No answer changes by that."""
        return self._call("fold", {})

    def annotate(self, name: str, property: Names, **keywords: Unpack[AnnotateKeywords]) -> Answer:
        """Sets properties of a node or an edge. Its tags and owners add to those that others give."""
        return self._call("annotate", {"name": name, "property": property, **keywords})

    def link(self, source: str, target: str, **keywords: Unpack[LinkKeywords]) -> Answer:
        """Adds an edge by hand."""
        return self._call("link", {"source": source, "target": target, **keywords})

    def unlink(self, source: str, target: str, **keywords: Unpack[UnlinkKeywords]) -> Answer:
        """Hides an edge, whoever claims it, and the column edges that go along it."""
        return self._call("unlink", {"source": source, "target": target, **keywords})

    def retire(self, jobs: Names | None = None, **keywords: Unpack[RetireKeywords]) -> Answer:
        """Ends the edges of jobs that no longer run."""
        return self._call("retire", {"jobs": jobs, **keywords})

    def alias(self, name: str, of: str, **keywords: Unpack[AliasKeywords]) -> Answer:
        """Makes two names one dataset, for all of history."""
        return self._call("alias", {"name": name, "of": of, **keywords})

    def split(self, first: str, second: str, **keywords: Unpack[SplitKeywords]) -> Answer:
        """Parts two names that a wrong symlink joined."""
        return self._call("split", {"first": first, "second": second, **keywords})

    def clean(self, name: Names, **keywords: Unpack[CleanKeywords]) -> Answer:
        """Says that datasets hold no bad data, as someone has mended them in a way that no run reports."""
        return self._call("clean", {"name": name, **keywords})

    def revoke(self, ids: int | Iterable[int]) -> Answer:
        """Takes overrides back."""
        return self._call("revoke", {"ids": ids})

    def unload(self, project: str | None = None, **keywords: Unpack[UnloadKeywords]) -> Answer:
        """Takes back a run, what a commit loaded, or all from one source, as if it had never come."""
        return self._call("unload", {"project": project, **keywords})

    def erase(self, name: str | None = None, **keywords: Unpack[EraseKeywords]) -> Answer:
        """Removes a node or a text from all of history, the store's file and its journal, for good."""
        return self._call("erase", {"name": name, **keywords})

    def compact(self, **keywords: Unpack[CompactKeywords]) -> Answer:
        """Folds old runs into monthly summaries, and shrinks the file. With nothing set, it follows the stored policy."""
        return self._call("compact", {**keywords})

    def backup(self, path: Path) -> Answer:
        """Copies the store to a new file, and checks the copy."""
        return self._call("backup", {"path": path})
