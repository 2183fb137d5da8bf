//! The recorded tests, with all that the search needs to know of them.

use std::ops::RangeInclusive;

use impact_map_format::{Case, CaseId, FileEntry, FileId, FileRole, Framework, Map, NodeSet, Outcome, Topic, cases_of};
use impact_selector::local::store::{self, Parts};
use impact_selector::local::{Notes, Trouble};
use impact_selector::{Error, Project, Result, Selector, text};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::checkout::{self, Checkout};
use crate::search::Test;
use crate::units::{self, Sources};
use crate::{Options, hash};
use impact_syntax::ruby::definitions::{self, Definition, GENERATED};

const NOT_FOUND: &str = "no plain definition of it is in its file: it is shared, generated, or not understood";
const OVERLAPPED: &str = "that ran on threads beside others, whose footprints mix; \
                          record with MT_CPU=1 and PARALLEL_WORKERS=1";
const TROUBLED: &str = "that `impact run` has found flaky, or that did not pass there last time";

pub(crate) struct Member<'a> {
    pub case: &'a Case,
    pub path: &'a str,
    /// Of the bytes in which its lines were found.
    pub file_hash: u64,
    /// Where it is now.
    pub line: u32,
    /// The lines to comment out, or why that cannot be done.
    pub lines: std::result::Result<RangeInclusive<u32>, &'static str>,
    pub was_rerun: bool,
    pub test: Test,
}

impl Member<'_> {
    /// How a test is known to the Ruby side.
    pub fn key(&self) -> String {
        match self.case.framework {
            Framework::Minitest | Framework::TestUnit => self.case.name.replace('\0', ""),
            Framework::Rspec | Framework::Cucumber => format!("{}[{}]", self.path, self.case.locator),
        }
    }
}

pub struct Suite<'a> {
    pub(crate) project: &'a Project,
    pub(crate) map: &'a Map,
    pub(crate) options: Options,
    pub(crate) checkout: Checkout,
    pub(crate) sources: Sources,
    /// By case id.
    pub(crate) members: Vec<Member<'a>>,
    pub(crate) warnings: Vec<String>,
}

fn troubled(notes: &Notes, map: &Map) -> NodeSet {
    let flaky = (0..map.case_count() as u32).filter(|id| notes.troubles.of(CaseId(*id)) == Some(Trouble::Flaky));
    let not_passed = notes.latest.iter().filter(|latest| latest.outcome != Outcome::Passed).map(|latest| latest.number);
    let failing = notes.pending.values().flatten().filter(|it| it.has_failed).filter_map(|it| it.number);
    flaky.chain(not_passed).chain(failing).collect()
}

impl<'a> Suite<'a> {
    pub fn read(selector: &'a Selector, mut options: Options) -> Result<Self> {
        let (project, map) = (&selector.project, &selector.map);
        if let Some(missing) = options.sources.iter().find(|folder| !project.root.join(folder).exists()) {
            return Err(Error::usage(format!("there is no folder {missing}"), "give `-s` a folder of the project"));
        }
        if options.sources.is_empty() {
            options.sources = vec!["app".into(), "lib".into()];
        }
        let checkout = Checkout::compare(project, map)?;
        let sources = units::read(project, map, &checkout, &options.sources)?;
        let mut suite = Self { project, map, options, checkout, sources, members: Vec::new(), warnings: Vec::new() };
        suite.members = suite.read_members()?;
        suite.warnings = suite.doubts()?;
        suite.distrust(&map.lookup(Topic::Overlapped, "")?, OVERLAPPED);
        // Unlike `select`, this cannot go on without a damaged layer: it might keep a flaky test.
        suite.distrust(&troubled(&store::read(project, map, Parts::Notes)?.notes, map), TROUBLED);
        Ok(suite)
    }

    /// Neither proposes these tests nor counts on them.
    fn distrust(&mut self, tests: &NodeSet, why: &str) {
        let tests = tests.range(..self.members.len() as u32);
        let count = tests.filter(|id| std::mem::take(&mut self.members[*id as usize].test.is_sound)).count();
        self.warnings.extend((count > 0).then(|| format!("left out {} {why}", text::count(count, "test"))));
    }

    fn read_members(&self) -> Result<Vec<Member<'a>>> {
        let in_doubt = self.sources.files.iter().fold(NodeSet::new(), |all, file| all | &file.in_doubt);
        let mut superclasses = FxHashSet::default();
        for class in self.map.classes()? {
            superclasses.extend(class.parents.iter().map(String::as_str));
        }
        let files = self.map.files().collect::<std::result::Result<Vec<_>, _>>()?;
        let of_file = |(id, entry)| self.members_of(id, entry, &in_doubt, &superclasses);
        let files = files.into_par_iter().filter(|(_, entry)| !entry.cases.is_empty());
        let members: Vec<_> = files.map(of_file).collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if members.len() != self.map.case_count() {
            return Err(impact_map_format::Error::Damaged("its files and its cases do not fit together").into());
        }
        Ok(members)
    }

    fn members_of(
        &self,
        file: FileId,
        entry: &'a FileEntry,
        in_doubt: &NodeSet,
        superclasses: &FxHashSet<&str>,
    ) -> Result<Vec<Member<'a>>> {
        let source = checkout::read(self.project, &entry.path).unwrap_or_default();
        let file_hash = hash(&source);
        let definitions = definitions::find(&text::normalize(&source));
        let definition_at = |line: u32| -> Option<&Definition> {
            let last = definitions.partition_point(|found| *found.header.start() <= line).checked_sub(1)?;
            Some(&definitions[last]).filter(|found| found.header.contains(&line))
        };
        let mut cases_at: FxHashMap<u32, usize> = FxHashMap::default();
        for id in entry.cases.clone() {
            *cases_at.entry(self.map.case(CaseId(id))?.line).or_default() += 1;
        }
        let member = |id: u32| {
            let case = self.map.case(CaseId(id))?;
            let line = self.checkout.line_of(self.map, CaseId(id))?.unwrap_or(case.line);
            let definition = definition_at(line);
            let is_generated = cases_at[&case.line] > 1;
            let is_inherited = case.framework.has_classes() && superclasses.contains(case.locator.as_str());
            let lines = match definition {
                None => Err(NOT_FOUND),
                Some(_) if is_generated || is_inherited || self.is_run_by_others(file, case, id)? => Err(GENERATED),
                Some(found) => found.obstacle.map_or(Ok(found.lines.clone()), Err),
            };
            let test = Test {
                siblings: entry.cases.clone(),
                is_sound: case.outcome == Outcome::Passed && !self.checkout.stale.contains(id),
                is_removable: lines.is_ok(),
                values: definition.filter(|_| !is_generated).and_then(|found| found.values.clone()),
                is_in_doubt: in_doubt.contains(id),
                arms: None,
            };
            Ok(Member { case, path: &entry.path, file_hash, line, lines, was_rerun: false, test })
        };
        entry.cases.clone().map(member).collect()
    }

    /// A subclass's case runs an inherited body, and one test may call another.
    fn is_run_by_others(&self, file: FileId, case: &Case, id: u32) -> Result<bool> {
        let symbols = self.map.symbols(file)?;
        let Some(ran) = symbols.ran.first().map(|_| symbols.ran[symbols.outline.at_line(case.line)[0]]) else {
            return Ok(false);
        };
        Ok(cases_of(&self.map.set(ran)?).iter().any(|other| other != id))
    }

    fn doubts(&self) -> Result<Vec<String>> {
        let mut untraced = 0;
        for folder in &self.options.sources {
            untraced += self.map.files_under(folder)?.iter().filter(|(_, it)| it.role == FileRole::Untraced).count();
        }
        let (stale, partial) = (self.checkout.stale.len() as usize, &self.map.info().partial);
        let doubts = [
            self.sources.units.is_empty().then(|| {
                let folders = self.options.sources.join(" or ");
                format!("no recorded test ran anything in {folders}; name the sources with `-s DIR`")
            }),
            (stale > 0).then(|| {
                let count = text::count(stale, "test");
                format!("left out {count} whose source or code changed since the recording; run `impact record`")
            }),
            (untraced > 0).then(|| {
                format!("the guarantee leaves out {} that the recorder could not trace", text::count(untraced, "file"))
            }),
            (!partial.is_empty()).then(|| format!("the map is partial: {}", partial.join("; "))),
        ];
        Ok(doubts.into_iter().flatten().collect())
    }
}
