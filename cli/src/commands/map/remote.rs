use std::num::NonZeroUsize;

use clap::Args;
use impact_remote::{Pull, Pulled, Push, Remote, Retention};
use impact_selector::storage::seconds_now;
use impact_selector::text::{count, size};
use impact_selector::{Error, Project, Result};

use crate::commands::{MapOption, project};
use crate::terminal;

#[derive(Args)]
pub struct RemoteOption {
    /// A git remote or URL, https://HOST/PATH, s3://BUCKET/PATH or a folder
    /// [default: IMPACT_REMOTE, `url` under [remote] in impact.toml, or origin]
    remote: Option<String>,
}

impl RemoteOption {
    fn open<'a>(&self, project: &'a Project) -> Result<Remote<'a>> {
        Remote::open(project, self.remote.as_deref(), &|warning| terminal::warn(&warning))
    }
}

#[derive(Args)]
struct RetentionOptions {
    /// Remove all but the maps of the N newest commits
    #[arg(long, value_name = "N")]
    keep: Option<NonZeroUsize>,
    /// Remove the maps that were pushed over N days ago, except the newest
    #[arg(long, value_name = "N")]
    keep_days: Option<u32>,
}

impl RetentionOptions {
    fn resolve(&self, project: &Project) -> Retention {
        let settings = &project.config.remote;
        Retention { count: self.keep.or(settings.keep), days: self.keep_days.or(settings.keep_days) }
    }
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact map push\n  impact map push s3://ci-cache/impact --keep 50\n  IMPACT_REMOTE_TOKEN=... impact map push https://maps.example.com/shop"
)]
pub struct PushArguments {
    #[command(flatten)]
    remote: RemoteOption,
    #[command(flatten)]
    map: MapOption,
    #[command(flatten)]
    retention: RetentionOptions,
    /// Publish the map even if it lacks over a tenth of the test files, or was recorded with uncommitted edits
    #[arg(long)]
    force: bool,
}

pub fn push(arguments: &PushArguments) -> Result<()> {
    let project = project()?;
    let remote = arguments.remote.open(&project)?;
    let path = project.existing_map_path(arguments.map.map.as_deref());
    let retention = arguments.retention.resolve(&project);
    let pushed = remote.push(&Push { from: &path, retention, force: arguments.force })?;
    let commit = pushed.name.short_commit();
    terminal::tell(&match pushed.bytes {
        Some(bytes) => format!("pushed the map of {commit} to {} ({})", remote.shown, size(bytes)),
        None => format!("{} already has this map of {commit}", remote.shown),
    });
    if pushed.expired > 0 {
        terminal::tell(&format!("removed {}", count(pushed.expired, "older map")));
    }
    Ok(())
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact map pull\n  impact map pull ./cache\n  impact map pull --commit origin/main"
)]
pub struct PullArguments {
    #[command(flatten)]
    remote: RemoteOption,
    #[command(flatten)]
    map: MapOption,
    /// Take the map of exactly this commit
    #[arg(long, value_name = "REV")]
    commit: Option<String>,
    /// Replace the map here even if it is nearer to HEAD
    #[arg(long)]
    force: bool,
}

pub fn pull(arguments: &PullArguments) -> Result<()> {
    let project = project()?;
    let remote = arguments.remote.open(&project)?;
    let to = project.map_path(arguments.map.map.as_deref());
    let pull = Pull { to: &to, commit: arguments.commit.as_deref(), force: arguments.force };
    let (news, commit) = match remote.pull(&pull)? {
        Pulled::Replaced { name, bytes } => {
            (format!("pulled the map of {} from {} ({})", name.short_commit(), remote.shown, size(bytes)), name.commit)
        }
        Pulled::Current(name) => (format!("the map of {} is already current", name.short_commit()), name.commit),
        Pulled::KeptNearer(commit) => (
            format!("kept the map here, which is nearer to HEAD than any on {}; `--force` replaces it", remote.shown),
            commit,
        ),
    };
    terminal::tell(&news);
    terminal::print(&format!("{commit}\n"))
}

pub fn list(remote: &RemoteOption) -> Result<()> {
    let project = project()?;
    let remote = remote.open(&project)?;
    let names = remote.list()?;
    if names.is_empty() {
        terminal::tell(&format!("{} has no maps; `impact map push` adds one", remote.shown));
    }
    let line = |name: &impact_remote::Name| {
        let days = seconds_now().saturating_sub(name.pushed_at / 1000) / 86_400;
        format!("{} pushed {} ago\n", name.commit, count(days as usize, "day"))
    };
    terminal::print(&names.iter().map(line).collect::<String>())
}

#[derive(Args)]
#[command(
    after_help = "Examples:\n  impact map expire --keep 50\n  impact map expire s3://ci-cache/impact --keep-days 30"
)]
pub struct ExpireArguments {
    #[command(flatten)]
    remote: RemoteOption,
    #[command(flatten)]
    retention: RetentionOptions,
}

pub fn expire(arguments: &ExpireArguments) -> Result<()> {
    let project = project()?;
    let retention = arguments.retention.resolve(&project);
    if retention.count.is_none() && retention.days.is_none() {
        return Err(Error::usage("nothing says which maps to keep", "give `--keep N` or `--keep-days N`"));
    }
    let remote = arguments.remote.open(&project)?;
    terminal::tell(&format!("removed {} from {}", count(remote.expire(retention)?, "map"), remote.shown));
    Ok(())
}
