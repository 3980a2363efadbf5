//! The flags of the commands that change a store.

use std::path::PathBuf;

use crate::api::{self, TimeText};

use super::{flags, time};

flags! {
    OverrideOptions => api::OverrideOptions,
    set {
        /// Say why, for whoever lists the overrides
        #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
        note: String,
        /// Show what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    }
}

flags! {
    Edge => api::EdgeOverride,
    new {
        /// Where data comes from
        source: String,
        /// Where it goes
        target: String,
    }
    set {
        /// From this time on [default: now]
        #[arg(long, visible_alias = "at", value_name = "TIME", value_parser = time)]
        from: Option<TimeText>,
        /// Until this time
        #[arg(long, value_name = "TIME", value_parser = time)]
        to: Option<TimeText>,
        /// For all of the past too
        #[arg(long)]
        always: bool,
        /// Settles an ambiguous name. For link, a name that is new becomes a dataset here
        #[arg(long)]
        namespace: Option<String>,
        #[command(flatten)]
        options: OverrideOptions,
    }
}

flags! {
    Retire => api::RetireRequest,
    set {
        /// The jobs
        #[arg(value_name = "JOB")]
        jobs: Vec<String>,
        /// Every job with edges that no event has mentioned for this long, such as 90d
        #[arg(long, value_name = "AGE")]
        unseen_for: Option<TimeText>,
        /// When their edges end [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        #[command(flatten)]
        options: OverrideOptions,
    }
}

flags! {
    Alias => api::AliasRequest,
    new {
        /// One name
        name: String,
        /// The other, under which the dataset is then listed
        of: String,
    }
    set {
        /// Settles an ambiguous name. A name that is new is taken to be here
        #[arg(long)]
        namespace: Option<String>,
        #[command(flatten)]
        options: OverrideOptions,
    }
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").multiple(true))]
pub struct Naming {
    /// Make these the rules, in place of all that the store has. An empty file takes them back
    #[arg(value_name = "FILE.toml", group = "change")]
    pub file: Option<PathBuf>,
    /// Add the standard rules
    #[arg(long, group = "change")]
    pub standard: bool,
    /// Show what would be joined or parted, and change nothing
    #[arg(long, requires = "change")]
    pub dry_run: bool,
}

flags! {
    Split => api::SplitRequest,
    new {
        /// One name of a dataset
        first: String,
        /// The name that a wrong symlink joined to it
        second: String,
    }
    set {
        #[command(flatten)]
        options: OverrideOptions,
    }
}

flags! {
    Clean => api::CleanRequest,
    new {
        /// The datasets
        #[arg(required = true)]
        name: Vec<String>,
    }
    set {
        /// Only this partition, such as day=2026-03-01. Its path as a name does the same
        #[arg(long)]
        partition: Vec<String>,
        /// When they were mended [default: now]
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// Settles which dataset an ambiguous name means
        #[arg(long)]
        namespace: Option<String>,
        #[command(flatten)]
        options: OverrideOptions,
    }
}

flags! {
    Unload => api::UnloadRequest,
    new {
        /// The dbt project, as its load named it
        project: String,
    }
    set {
        /// Only the manifest of this time
        #[arg(long, value_name = "TIME", value_parser = time)]
        at: Option<TimeText>,
        /// Only what was loaded under this namespace
        #[arg(long)]
        namespace: Option<String>,
        /// Show what would be done, and change nothing
        #[arg(long)]
        dry_run: bool,
    }
}

flags! {
    Compact => api::CompactRequest,
    set {
        /// Compact the runs that ended before this time
        #[arg(long, value_name = "TIME", value_parser = time)]
        before: Option<TimeText>,
        /// Keep this much run history, such as 30d. It is stored, and `compact` alone then keeps as much
        #[arg(long, value_name = "AGE")]
        keep: Option<TimeText>,
        /// Give the jobs of a namespace their own horizon: an age such as 7d, or a time. It is stored
        #[arg(long, value_name = "NAMESPACE=AGE")]
        namespace: Vec<String>,
        /// Keep the runs of this job, or those that read or wrote this dataset. The hold is stored
        #[arg(long, value_name = "NAME")]
        hold: Vec<String>,
        /// End a hold
        #[arg(long, value_name = "NAME")]
        release: Vec<String>,
        /// Also forget, for good, the edges that had ended by this time, and what the store knew before it. An archive does not keep those; `backup` does
        #[arg(long, value_name = "TIME", value_parser = time)]
        forget_before: Option<TimeText>,
        /// First write the runs that go into this folder, as OpenLineage events. It is stored. It is no backup: it lacks kept runs, edge lists and manifests
        #[arg(long, value_name = "DIR")]
        archive: Option<PathBuf>,
        /// Remove runs with no archive, and clear the stored one
        #[arg(long)]
        no_archive: bool,
        /// Count what would go, and change nothing
        #[arg(long)]
        dry_run: bool,
    }
}

flags! {
    ClearRetention => api::ClearRetentionRequest,
    set {
        /// With --clear, clear only the rule of this namespace
        #[arg(long, requires = "clear")]
        namespace: Option<String>,
    }
}
