//! From a change to the tests that it can break: one walk over the map's graph, with a file for
//! each kind of rule. When a rule is unsure it selects more, and says why.

mod assets;
mod assumed;
mod constants;
mod data;
mod database;
mod drift;
mod findings;
mod follow;
mod gaps;
mod likely;
mod loading;
mod locales;
mod methods;
mod named;
mod routes;
mod ruby;
mod statements;
mod targets;
mod templates;
mod test_code;
mod unrecorded;
mod view;
mod walk;
mod writes;

use impact_map_format::{ANY_FILE, FileRole, Map, Topic};

pub use drift::{Drift, DriftCache};
pub use findings::{Evidence, Findings, Pick, StepId};
pub use view::View;
use walk::{Reach, Trail, Walk};

use crate::change::{Change, ChangedFile};
use crate::git::EntryKind;
use crate::selection::{FileReport, Gap, How};
use crate::weights::Signal;
use crate::{Project, Request, Result, conventions};

/// How a file was traced, and what to tell the user about it.
type Resolution = (How, Option<String>);

fn noted(how: How, note: impl Into<String>) -> Resolution {
    (how, Some(note.into()))
}

pub fn gather(project: &Project, map: &Map, change: &Change, drift: &Drift, request: &Request) -> Result<Findings> {
    let mut walk = Walk::new(project, map, change, request.granularity);
    walk.findings.warnings.clone_from(&change.warnings);
    for file in &change.files {
        walk.report(&file.path, |walk| walk.changed_file(file))?;
    }
    for assumed in &request.assumed {
        walk.assume(assumed)?;
    }
    walk.close_gaps();
    walk.follow_drift(drift)?;
    walk.always_run()?;
    walk.add_likely_tests(request.history.as_deref())?;
    walk.add_unrecorded_neighbours(drift)?;
    Ok(walk.findings)
}

/// What a change to one line of a recorded file would reach.
pub fn at_line(project: &Project, map: &Map, file: impact_map_format::FileId, line: u32) -> Result<Findings> {
    let change = Change::default();
    let mut walk = Walk::new(project, map, &change, crate::Granularity::Method);
    let view = walk.view(file)?;
    let edited = [crate::symbols::lines::Hunk { old: line..line.saturating_add(1), new: line..line.saturating_add(1) }];
    for index in view.outline.at_line(line) {
        walk.report(view.path, |walk| walk.assumed_symbol(&view, index, &edited))?;
    }
    Ok(walk.findings)
}

impl Walk<'_> {
    /// Traces one file, and notes how that went.
    fn report(&mut self, path: &str, trace: impl FnOnce(&mut Self) -> Result<Resolution>) -> Result<()> {
        let whole_before = self.findings.whole_suite.len();
        let (mut how, mut note) = trace(self)?;
        let before = self.hits;
        self.by_rules(path)?;
        self.drain()?;
        if self.hits > before && matches!(how, How::Unresolved | How::Quiet) {
            (how, note) = noted(How::Convention, "a rule in impact.toml names its tests");
        }
        if let Some(step) = self.findings.whole_suite.get(whole_before) {
            (how, note) = noted(How::WholeSuite, &*self.findings.reason(*step));
        }
        if how == How::Unresolved {
            self.findings.gaps.push(Gap {
                path: path.to_owned(),
                symbol: None,
                reason: note.clone().unwrap_or_default(),
            });
        }
        self.note_conventional_tests(path)?;
        self.findings.files.push(FileReport { path: path.to_owned(), how, note });
        Ok(())
    }

    fn changed_file(&mut self, file: &ChangedFile) -> Result<Resolution> {
        let path = file.path.as_str();
        let trail = self.begin_file(file);
        let recorded = self.map.find_file(path)?.map(|(_, entry)| entry);
        let role = recorded.map_or(FileRole::NotRun, |entry| entry.role);
        let versions = || file.old.iter().chain(&file.new);

        if self.project.config.whole_suite.matches(path) {
            return Ok(self.whole_suite(trail, "impact.toml lists it under whole_suite"));
        }
        if versions().any(|version| version.entry.kind != EntryKind::File) {
            return self.link_or_submodule(file, trail);
        }
        let is_code = conventions::is_ruby(path)
            || (role != FileRole::NotRun && !conventions::is_template(path) && !conventions::is_yaml(path));
        let is_watched_everywhere = conventions::is_whole_suite(path)
            || role == FileRole::Untraced
            || (path.starts_with("../") && !self.map.lookup(Topic::Loaded, path)?.is_empty());
        if is_watched_everywhere {
            if is_code && self.only_comments_changed(file) {
                return Ok(noted(How::Exact, ruby::ONLY_COMMENTS));
            }
            let why = if conventions::is_whole_suite(path) {
                "every test depends on it"
            } else {
                "the tests load it, but it is not traced"
            };
            return Ok(self.whole_suite(trail, why));
        }

        let before = self.hits;
        let resolution = if conventions::is_schema(path) {
            self.schema(file, trail)?
        } else if conventions::is_migration(path) {
            self.migration(file, trail)?
        } else if let Some(resolution) = self.fixtures(file, trail)? {
            resolution
        } else if self.is_locale(path)? {
            self.locale(file, trail)?
        } else if conventions::is_template(path) {
            self.template(file, trail)?
        } else if is_code {
            let untraced = self.map.lookup(Topic::LoadedByChild, ANY_FILE)?;
            let resolution = self.ruby_file(file, trail)?;
            if resolution.1.as_deref() != Some(ruby::ONLY_COMMENTS) {
                self.reach(
                    &untraced,
                    Signal::Static,
                    Reach::Weak,
                    "starts a Ruby that could not be traced".into(),
                    trail,
                );
            }
            resolution
        } else {
            self.data_file(file, trail)?
        };
        self.drain()?;
        Ok(if resolution.0 == How::Unresolved && self.hits == before {
            self.unread(path, resolution)
        } else {
            resolution
        })
    }

    /// A file that led to no test is quiet only if it is of a kind that tests leave alone.
    fn unread(&self, path: &str, unresolved: Resolution) -> Resolution {
        let sources = &self.map.info().sources;
        if self.project.config.quiet.matches(path) {
            noted(How::Quiet, "impact.toml lists it under quiet")
        } else if !sources.is_empty() && !sources.iter().any(|folder| std::path::Path::new(path).starts_with(folder)) {
            noted(How::Unresolved, "it is outside the recorded sources")
        } else if conventions::is_quiet(path) || path.starts_with("../") {
            noted(How::Quiet, "no test reads it")
        } else {
            unresolved
        }
    }

    fn begin_file(&mut self, file: &ChangedFile) -> Trail {
        let verb = match (&file.old, &file.new) {
            (None, _) => "was added",
            (_, None) => "was deleted",
            _ => "changed",
        };
        self.begin(format!("{} {verb}", file.path))
    }
}
