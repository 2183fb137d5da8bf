//! Every case that is known in the test files of a run, and what becomes of each.

use std::collections::BTreeMap;

use impact_map_format::{BlobId, CaseId, Framework, NodeSet, Outcome};
use impact_selector::local::sources::line_follower;
use impact_selector::local::{FIRST_LEARNT, LearntCase, Pending};
use impact_selector::selection::TestFile;
use impact_selector::{Result, symbols, text};
use rustc_hash::FxHashMap;

use crate::Run;
use crate::events::Attempt;

/// The rank of what only a run of everything includes.
const LAST: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Standing {
    /// It is listed only so that the runner can tell it from the others.
    #[default]
    Spare,
    Wanted,
    Verified,
    /// Its file loaded without it.
    Gone,
}

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// Its id in the map or the local layer, if it has one.
    pub number: Option<u32>,
    pub path: String,
    pub name: String,
    pub locator: String,
    /// In the file as it is now; 0 if that is not known.
    pub line: u32,
    pub rank: u32,
    pub standing: Standing,
    /// A run that is no shadow would have wanted it.
    pub is_selected: bool,
    /// Only the runner knew of it.
    pub is_found: bool,
    pub is_excused: bool,
    pub attempts: Vec<Attempt>,
}

impl Case {
    pub fn is(&self, pending: &Pending) -> bool {
        pending.number.map_or(pending.name.as_ref() == Some(&self.name), |number| self.number == Some(number))
    }

    pub fn is_waiting(&self) -> bool {
        self.standing == Standing::Wanted && self.attempts.is_empty()
    }

    pub fn outcome(&self) -> Option<Outcome> {
        self.attempts.iter().map(|attempt| attempt.outcome).reduce(Outcome::and)
    }

    pub fn failure(&self) -> Option<&crate::events::Failure> {
        self.attempts.iter().find_map(|attempt| attempt.failure.as_ref())
    }
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub framework: Framework,
    pub rank: u32,
    pub is_selected: bool,
    /// It has to be loaded even if no known case of it is wanted, since it may have others.
    pub is_open: bool,
    pub was_loaded: bool,
    pub load_error: Option<String>,
    pub cases: Vec<usize>,
}

impl File {
    /// One that only the runner knew. RSpec's locators are positions, and Minitest's are classes.
    pub fn found(locator: &str) -> Self {
        let is_position = locator.split(':').all(|part| part.parse::<u32>().is_ok());
        Self {
            framework: if is_position { Framework::Rspec } else { Framework::Minitest },
            rank: LAST,
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Roster {
    pub cases: Vec<Case>,
    pub files: BTreeMap<String, File>,
    /// Test files that are not listed have to run too.
    pub is_open: bool,
}

impl Roster {
    pub fn of(run: &Run<'_>) -> Result<Self> {
        let is_everything = run.selection.whole_suite || run.options.shadow;
        let mut learnt: FxHashMap<&str, Vec<(u32, &LearntCase)>> = FxHashMap::default();
        run.past.notes.learnt_cases().for_each(|it| learnt.entry(&it.1.path).or_default().push(it));
        let mut paths: Vec<&str> = run.selection.tests.iter().map(|file| file.test.as_str()).collect();
        if is_everything {
            for file in run.selector.map.files() {
                let (_, entry) = file?;
                paths.extend((!entry.cases.is_empty()).then_some(entry.path.as_str()));
            }
            paths.extend(learnt.keys());
        }
        let mut roster = Self { is_open: is_everything, ..Self::default() };
        for path in paths {
            if !roster.files.contains_key(path) && run.selector.project.root.join(path).is_file() {
                roster.add_file(run, path, learnt.get(path).map_or(&[], Vec::as_slice))?;
            }
        }
        let mut rank = 0;
        run.selection.tests.iter().for_each(|test| roster.want(test, &mut rank));
        if is_everything {
            roster.want_the_rest(run.selection.whole_suite);
        }
        if !run.options.rerun && !run.options.shadow {
            roster.spare_verified(run);
        }
        for case in roster.cases.iter_mut().filter(|case| run.options.fail_fast && case.is_waiting()) {
            case.is_excused = run.past.tends_to_fail(case);
        }
        Ok(roster)
    }

    pub fn add(&mut self, case: Case) -> usize {
        self.files.entry(case.path.clone()).or_default().cases.push(self.cases.len());
        self.cases.push(case);
        self.cases.len() - 1
    }

    fn add_file(&mut self, run: &Run<'_>, path: &str, learnt: &[(u32, &LearntCase)]) -> Result<()> {
        let (map, now) = (&run.selector.map, run.sources.blob(path));
        let known = |number, name: &String, locator: &String, line| Case {
            number: Some(number),
            path: path.to_owned(),
            name: name.clone(),
            locator: locator.clone(),
            line,
            rank: LAST,
            ..Case::default()
        };
        let mut framework = learnt.first().map(|(_, case)| case.framework);
        self.files.insert(path.to_owned(), File { rank: LAST, ..File::default() });
        if let Some((id, entry)) = map.find_file(path)?.filter(|(_, entry)| !entry.cases.is_empty()) {
            let is_edited = entry.blob.is_none() || entry.blob.as_ref() != now;
            let outline = is_edited.then(|| run.sources.outline(path)).transpose()?;
            let follow =
                outline.as_ref().map(|now| Result::Ok(line_follower(&map.symbols(id)?.outline, now))).transpose()?;
            for number in entry.cases.clone() {
                let case = map.case(CaseId(number))?;
                framework = Some(case.framework);
                let line = follow.as_ref().map_or(case.line, |follow| follow(case.line).unwrap_or(0));
                if let Some(name) = run.findings.renamed.get(&CaseId(number)).map_or(Some(&case.name), Option::as_ref) {
                    self.add(known(number, name, &case.locator, line));
                }
            }
        }
        for alike in learnt.chunk_by(|a, b| a.1.blob == b.1.blob) {
            let lines = alike.iter().map(|(_, case)| case.line).collect();
            for ((number, case), line) in alike.iter().zip(lines_now(run, path, &alike[0].1.blob, lines)?) {
                self.add(known(*number, &case.name, &case.locator, line));
            }
        }
        self.files.entry(path.to_owned()).or_default().framework =
            framework.unwrap_or_else(|| guess_framework(run, path));
        Ok(())
    }

    fn want(&mut self, test: &TestFile, rank: &mut u32) {
        let Some(file) = self.files.get_mut(&test.test) else { return };
        (file.rank, file.is_selected, file.is_open) = (*rank, true, test.whole_file);
        let own = file.cases.clone();
        let by_number: FxHashMap<_, _> = own.iter().map(|at| (self.cases[*at].number, *at)).collect();
        let mut by_name: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        if test.cases.iter().any(|case| case.id.is_none()) {
            own.iter().for_each(|at| by_name.entry(self.cases[*at].name.clone()).or_default().push(*at));
        }
        for case in &test.cases {
            let known =
                case.id.map_or_else(|| by_name.get(&case.name).cloned(), |id| Some(vec![*by_number.get(&Some(id.0))?]));
            let new = || vec![self.add(Case { path: test.test.clone(), name: case.name.clone(), ..Case::default() })];
            known.unwrap_or_else(new).into_iter().for_each(|at| self.select(at, *rank));
            *rank += 1;
        }
        own.into_iter().filter(|_| test.whole_file).for_each(|at| self.select(at, *rank));
        *rank += 1;
    }

    fn select(&mut self, at: usize, rank: u32) {
        let case = &mut self.cases[at];
        if !case.is_selected {
            (case.standing, case.is_selected, case.rank) = (Standing::Wanted, true, rank);
        }
    }

    fn want_the_rest(&mut self, is_selected: bool) {
        for case in &mut self.cases {
            (case.standing, case.is_selected) = (Standing::Wanted, case.is_selected || is_selected);
        }
        self.files.values_mut().for_each(|file| file.is_open = true);
    }

    fn spare_verified(&mut self, run: &Run<'_>) {
        for case in self.cases.iter_mut().filter(|case| case.is_waiting() && run.past.is_verified(case)) {
            case.standing = Standing::Verified;
        }
        self.files.iter_mut().for_each(|(path, file)| file.is_open = file.is_open && !run.past.is_listed(Some(path)));
        self.is_open = self.is_open && !run.past.is_listed(None);
    }

    /// The recorded cases that need not run.
    pub fn verified(&self) -> NodeSet {
        let verified = self.cases.iter().filter(|case| case.standing == Standing::Verified);
        verified.filter_map(|case| case.number).filter(|number| *number < FIRST_LEARNT).collect()
    }

    /// Whether anything in a file has yet to run.
    pub fn is_due(&self, file: &File) -> bool {
        (file.is_open && !file.was_loaded) || file.cases.iter().any(|at| self.cases[*at].is_waiting())
    }

    pub fn has_work(&self) -> bool {
        self.is_open || self.files.values().any(|file| self.is_due(file))
    }
}

/// Where lines of an earlier version of a file are now.
fn lines_now(run: &Run<'_>, path: &str, blob: &BlobId, lines: Vec<u32>) -> Result<Vec<u32>> {
    if run.sources.blob(path) == Some(blob) {
        return Ok(lines);
    }
    let text = run.past.history.texts.get(blob).cloned().or_else(|| run.selector.project.repo.blob_if_at_hand(blob));
    let (then, now) =
        (symbols::outline(path, text.as_deref().map(text::normalize).as_deref()), run.sources.outline(path)?);
    let follow = line_follower(&then, &now);
    Ok(lines.into_iter().map(|line| follow(line).unwrap_or(0)).collect())
}

fn guess_framework(run: &Run<'_>, path: &str) -> Framework {
    let map = &run.selector.map;
    // Cases are sorted by file, so `spec/` comes before `test/`.
    let has_specs =
        run.commands.runs_rspec() || map.case(CaseId(0)).is_ok_and(|case| case.framework == Framework::Rspec);
    if has_specs && path.ends_with("_spec.rb") { Framework::Rspec } else { Framework::Minitest }
}
