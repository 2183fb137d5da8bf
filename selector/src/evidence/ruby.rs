//! A changed Ruby file: which of its symbols differ, and which rule each goes to.

use std::borrow::Cow;

use impact_map_format::{Map, Outline, SymbolKind, Topic};

use super::{Reach, Resolution, Trail, View, Walk, noted};
use crate::change::{ChangedFile, Version, as_text};
use crate::selection::{Edit, How, SymbolReport};
use crate::symbols::diff::{self, Difference};
use crate::symbols::lines::{self, Hunk};
use crate::symbols::{self, cases};
use crate::weights::Signal;
use crate::{Granularity, Project, Result, conventions};

pub const ONLY_COMMENTS: &str = "only comments or layout changed";

/// One symbol that differs, in the version that the recording knows best.
pub struct Changed<'v, 'a> {
    pub view: &'v View<'a>,
    pub index: usize,
    pub edit: Edit,
    pub head: bool,
    /// The edited lines, in the numbering of `view`.
    pub hunks: &'v [Hunk],
}

/// A version that the map does not have is parsed around its differences from the one that it has.
pub fn outline_near_recorded(project: &Project, map: &Map, path: &str, text: Option<&[u8]>) -> Result<Outline> {
    let recorded =
        map.find_file(path)?.filter(|(_, entry)| !entry.symbols.is_empty() && !conventions::is_template(path));
    let known_text = recorded.and_then(|(_, entry)| as_text(project.repo.blob_if_at_hand(entry.blob.as_ref()?)?));
    Ok(match (recorded, known_text, text) {
        (Some((id, _)), Some(known_text), Some(text)) => {
            symbols::outline_after_edit(&map.symbols(id)?.outline, &known_text, text)
        }
        _ => symbols::outline(path, text),
    })
}

impl<'a> Walk<'a> {
    /// The outlines of both versions, parsing as little as can be. A missing version has no symbols.
    pub fn outlines(&self, file: &ChangedFile) -> Result<(Cow<'a, Outline>, Cow<'a, Outline>)> {
        let map = self.map;
        let recorded = map.find_file(&file.path)?.filter(|(_, entry)| !entry.symbols.is_empty());
        let outline = |version: &Option<Version>, other: Option<(&Outline, &Version)>| -> Result<Cow<'a, Outline>> {
            let Some(version) = version else { return Ok(Cow::Owned(Outline::default())) };
            if let Some((id, _)) = recorded.filter(|(_, entry)| entry.blob.as_ref() == Some(&version.entry.id)) {
                return Ok(Cow::Borrowed(&map.symbols(id)?.outline));
            }
            let known = other.and_then(|(outline, other)| Some((outline, other.text.as_deref()?)));
            Ok(Cow::Owned(match (version.text.as_deref(), known) {
                (Some(text), Some((known, known_text))) => symbols::outline_after_edit(known, known_text, text),
                (text, _) => outline_near_recorded(self.project, map, &file.path, text)?,
            }))
        };
        let old = outline(&file.old, None)?;
        let new = outline(&file.new, file.old.as_ref().map(|version| (&*old, version)))?;
        Ok((old, new))
    }

    pub fn only_comments_changed(&self, file: &ChangedFile) -> bool {
        let is_same = |(old, new): (Cow<'_, Outline>, Cow<'_, Outline>)| {
            !old.doubtful && !new.doubtful && diff::differences(&old, &new, &diff::matches(&old, &new)).is_empty()
        };
        !file.changes_mode() && self.outlines(file).is_ok_and(is_same)
    }

    pub fn ruby_file(&mut self, file: &ChangedFile, trail: Trail) -> Result<Resolution> {
        let (path, before) = (file.path.as_str(), self.hits);
        let (old, new) = self.outlines(file)?;
        let (mut was, mut now) = (View::new(self.map, path, &old)?, View::new(self.map, path, &new)?);
        now.is_loaded |= file.new.is_some() && !was.is_loaded && self.will_be_loaded(file)?;
        was.is_loaded &= file.old.is_some();
        self.as_data(file, trail)?;
        if file.changes_mode() {
            self.reach_key((Topic::LoadedByChild, path), Signal::Runs, Reach::Weak, format!("runs {path}"), trail)?;
        }
        if file.new.is_none() {
            self.deleted_file(&was, trail)?;
        }

        let recorded_in_doubt = was.recorded.as_ref().is_some_and(|recorded| recorded.symbols.outline.doubtful);
        if old.doubtful || new.doubtful || recorded_in_doubt {
            return self.unparsed(file, &was, &now, trail);
        }
        let matched = diff::matches(&old, &new);
        let differences = diff::differences(&old, &new, &matched);
        if differences.is_empty() {
            return Ok(noted(How::Exact, ONLY_COMMENTS));
        }
        if conventions::in_locales(path) {
            self.any_translation(path, trail)?;
        }
        self.rename_cases(&was, &now, &matched)?;
        if self.granularity == Granularity::File {
            self.reach(&was.ran_anything()?, Signal::File, Reach::Weak, format!("runs {path}"), trail);
        }
        let hunks = file.texts().map_or(Vec::new(), |(old, new)| lines::hunks(old, new));
        let loads_differently = self.differences(&was, &now, &differences, &hunks)?;
        self.drain()?;
        if loads_differently && self.hits == before {
            self.show_that_it_loads(path, trail)?;
        }
        self.at_boundary(path, trail)?;

        if was.is_loaded || now.is_test() {
            return Ok((if self.granularity == Granularity::File { How::File } else { How::Exact }, None));
        }
        self.by_convention(path, trail)?;
        if file.old.is_some() {
            self.unrecorded_users(&was, trail)?;
        }
        self.drain()?;
        let state = if file.old.is_none() { "it is new" } else { "no recorded test loads it" };
        Ok(if self.hits > before {
            noted(How::Convention, state)
        } else {
            noted(How::Unresolved, format!("{state}, and no test names it"))
        })
    }

    /// A file that the parser cannot be trusted on selects all who use any of it.
    fn unparsed(&mut self, file: &ChangedFile, was: &View<'_>, now: &View<'_>, trail: Trail) -> Result<Resolution> {
        let before = self.hits;
        let is_newly_broken = now.outline.doubtful && !was.outline.doubtful;
        self.everything_in(&file.path, trail)?;
        if is_newly_broken {
            self.fails_to_load(&file.path, trail)?;
        }
        if now.is_test() {
            self.pick(&file.path, None, Signal::Edited, "is in an edited file".into(), trail)?;
        } else if now.is_loaded && !was.is_loaded {
            self.whole_suite(trail, "it will be loaded, and does not parse");
        }
        self.by_convention(&file.path, trail)?;
        self.drain()?;
        let why = match &file.new {
            Some(Version { text: None, .. }) => "it is binary or over 2 MB",
            _ if was.recorded.as_ref().is_some_and(|it| it.entry.blob.is_none()) => "it was saved during the recording",
            _ if now.outline.doubtful => "it does not parse, or is nested too deep",
            _ => "its earlier version does not parse",
        };
        Ok(noted(if self.hits > before { How::File } else { How::Unresolved }, why))
    }

    /// Applies the rules to each difference. Says whether any changes what runs as the file loads.
    pub fn differences(
        &mut self,
        was: &View<'_>,
        now: &View<'_>,
        differences: &[Difference],
        hunks: &[Hunk],
    ) -> Result<bool> {
        let mut loads_differently = false;
        for difference in differences {
            let whole = |view, index, edit| Changed { view, index, edit, head: true, hunks: &[] };
            let (changed, latest) = match *difference {
                Difference::Added(index) => (whole(now, index, Edit::Added), (now, index)),
                Difference::Removed(index) => (whole(was, index, Edit::Removed), (was, index)),
                Difference::Modified { old, new, head, .. } if was.counterpart(old).is_none() => {
                    // Nobody was seen to run a statement's block that is newer than the map: all who depend on it may.
                    let head = head || (now.symbol(new).kind == SymbolKind::Statement && !now.is_test());
                    (Changed { head, ..whole(now, new, Edit::Modified) }, (now, new))
                }
                Difference::Modified { old, new, head, .. } => {
                    (Changed { head, hunks, ..whole(was, old, Edit::Modified) }, (now, new))
                }
            };
            let kind = changed.view.symbol(changed.index).kind;
            if changed.edit != Edit::Modified && (kind == SymbolKind::File || self.is_mere_namespace(&changed)?) {
                continue;
            }
            let name = latest.0.display(latest.1);
            let (before, trail) = (self.hits, self.begin(format!("{name} was {}", changed.edit.name())));
            self.changed_symbol(&changed, latest, trail)?;
            self.drain()?;
            loads_differently |= changed.head && !kind.is_method() && !now.is_test();
            self.note_gap(latest, changed.edit, self.hits > before);
            self.findings.symbols.push(SymbolReport { name, path: latest.0.path.to_owned(), change: changed.edit });
        }
        Ok(loads_differently)
    }

    /// A `module Shop` that comes or goes with its file, while other files still define `Shop`.
    fn is_mere_namespace(&self, changed: &Changed<'_, '_>) -> Result<bool> {
        let (view, index) = (changed.view, changed.index);
        let Some(name) = view.names.defined(index).filter(|_| view.symbol(index).kind == SymbolKind::Class) else {
            return Ok(false);
        };
        let own = u64::from(view.counterpart(index).is_some());
        Ok(view.symbol(index).arguments.is_empty() && self.map.lookup(Topic::Definition, name)?.len() > own)
    }

    /// `latest` is the same symbol as it is now, if it still is.
    pub fn changed_symbol(
        &mut self,
        changed: &Changed<'_, '_>,
        latest: (&View<'_>, usize),
        trail: Trail,
    ) -> Result<()> {
        let (view, index) = (changed.view, changed.index);
        let symbol = view.symbol(index);
        let in_children = self.map.lookup(Topic::LoadedByChild, view.path)?;
        let is_method = symbol.kind.is_method();
        if changed.head && (!is_method || changed.edit == Edit::Added) {
            self.reach(
                &in_children,
                Signal::Indirect,
                Reach::Weak,
                format!("starts a process that loads {}", view.path),
                trail,
            );
        }
        if conventions::is_routes(view.path) && self.route(changed, latest, trail)? {
            return Ok(());
        }
        if cases::is_case(symbol) && (view.is_test() || conventions::in_tests(view.path)) {
            return self.changed_case(changed, latest, trail);
        }
        self.ran_new_lines(changed, latest, trail)?;
        match symbol.kind {
            SymbolKind::File => self.everything_in(view.path, trail),
            _ if is_method => {
                if changed.edit != Edit::Removed {
                    self.gained_writes(latest.0, latest.1, trail)?;
                }
                self.changed_method(changed, trail)
            }
            _ => {
                self.ran_changed(changed, trail)?;
                if changed.head {
                    self.changed_statement(view, index, changed.edit, trail)?;
                }
                // What the statement acts on, or the superclass, may be another now.
                if changed.head && changed.edit == Edit::Modified && !std::ptr::eq(latest.0, view) {
                    self.new_effects(latest.0, latest.1, trail)?;
                }
                Ok(())
            }
        }
    }

    /// The nodes that ran a changed body, those that ran its changed lines first.
    pub fn ran_changed(&mut self, changed: &Changed<'_, '_>, trail: Trail) -> Result<()> {
        let (view, index) = (changed.view, changed.index);
        let (ran, name) = (view.ran(index)?, view.display(index));
        let on_lines = self.ran_lines(changed)? & &ran;
        let on_lines_only = self.granularity == Granularity::Line && !on_lines.is_empty() && !changed.head;
        self.reach(
            &impact_map_format::cases_of(&on_lines),
            Signal::Line,
            Reach::Full,
            format!("runs the changed lines of {name}"),
            trail,
        );
        let mut ran = if on_lines_only { on_lines } else { ran };
        // A block that only ever ran as its own statement is dealt with as that statement.
        if view.symbol(index).kind == SymbolKind::Block && changed.head {
            std::iter::once(index)
                .chain(view.outline.ancestors(index))
                .filter_map(|own| view.node(own))
                .for_each(|own| _ = ran.remove(own.number()));
        }
        self.reach(&ran, Signal::Runs, Reach::Full, format!("runs {name}"), trail);
        Ok(())
    }

    /// A map that was recorded after the edit knows who runs its new lines. That only ranks them.
    fn ran_new_lines(&mut self, changed: &Changed<'_, '_>, latest: (&View<'_>, usize), trail: Trail) -> Result<()> {
        let (view, index) = latest;
        if changed.view.symbol(changed.index).body.hash == view.symbol(index).body.hash {
            return Ok(());
        }
        let hunks: Vec<_> = changed.hunks.iter().map(|it| Hunk { old: it.new.clone(), new: it.old.clone() }).collect();
        let on_lines = self.ran_lines(&Changed { view, index, hunks: &hunks, ..*changed })? & view.ran(index)?;
        let did = format!("runs the changed lines of {}", view.display(index));
        self.reach(&impact_map_format::cases_of(&on_lines), Signal::Line, Reach::Full, did, trail);
        Ok(())
    }

    fn ran_lines(&self, changed: &Changed<'_, '_>) -> Result<impact_map_format::NodeSet> {
        let mut nodes = impact_map_format::NodeSet::new();
        let Some((recorded, index)) = changed.view.counterpart(changed.index).filter(|_| !changed.hunks.is_empty())
        else {
            return Ok(nodes);
        };
        let (base, known) = (changed.view.symbol(changed.index), &recorded.symbols.outline.symbols[index]);
        let length = |symbol: &impact_map_format::Symbol| symbol.last_line.wrapping_sub(symbol.first_line);
        if base.body.hash != known.body.hash || length(base) != length(known) {
            return Ok(nodes);
        }
        // An insertion has no lines of its own; it runs after the line before it.
        let edited = |line: u32| {
            changed
                .hunks
                .iter()
                .any(|hunk| hunk.old.contains(&line) || (hunk.old.is_empty() && hunk.old.start == line + 1))
        };
        for (line, set) in self.map.lines(recorded.id)? {
            if (known.first_line..=known.last_line).contains(&line)
                && edited((line - known.first_line).saturating_add(base.first_line))
            {
                nodes |= self.map.set(set)?;
            }
        }
        Ok(nodes)
    }
}
