//! `impact why` and `impact who`.

use std::sync::Arc;

use impact_engine::learnt::{Learnt, Used};
use impact_engine::{Evidence, Facts, Findings, LinkId, Pick, Question, Reason, Source, View};
use impact_model::{CaseId, FileId};
use impact_syntax::{diff, lines};
use serde::Serialize;

use crate::change::{as_text, read_file};
use crate::git::EntryKind;
use crate::{Error, Request, Result, Selection, Selector, assumed, local, wording};

const MOST_CHAINS: usize = 5;
const HOW_TO_NAME_A_TEST: &str = "give a test file, `file:line`, or part of a test's name";

/// Why one case, or a whole file, is or is not selected.
#[derive(Debug, Serialize)]
pub struct Explanation {
    pub test: String,
    pub name: Option<String>,
    pub selected: bool,
    /// Each runs from the change to the test.
    pub chains: Vec<Vec<Arc<str>>>,
    pub note: Option<String>,
}

/// Splits `path:12` and leaves anything else whole.
fn split_line(target: &str) -> (&str, Option<u32>) {
    target.rsplit_once(':').and_then(|(path, line)| Some((path, Some(line.parse().ok()?)))).unwrap_or((target, None))
}

impl Selector {
    /// `test` is a test file, `file:line`, or all or part of a case's name.
    pub fn why(&self, test: &str, findings: &Findings, selection: &Selection) -> Result<Vec<Explanation>> {
        if test.is_empty() {
            return Err(Error::usage("no test is named", HOW_TO_NAME_A_TEST));
        }
        let (path, line) = split_line(test);
        let path = self.project.relative(path.as_ref()).unwrap_or_default();
        let mut explanations = Vec::new();
        for id in self.cases_called(test, &path, line)? {
            let case = self.map.case(id)?;
            explanations.push(explain(
                findings,
                selection,
                &self.map.file(case.file)?.path,
                Some(&case.name),
                Some(id),
            ));
        }
        // A line that has no recorded case may have a new one.
        let wants_file = line.is_none() || explanations.is_empty();
        let is_asked_for = |pick: &&Pick| {
            pick.name.as_deref().is_some_and(|name| (pick.path == path && wants_file) || name.contains(test))
        };
        for pick in findings.picks.iter().filter(is_asked_for) {
            if !explanations.iter().any(|known| known.test == pick.path && known.name == pick.name) {
                explanations.push(explain(findings, selection, &pick.path, pick.name.as_deref(), None));
            }
        }
        if explanations.is_empty() && crate::conventions::is_test(&path) && self.project.root.join(&path).is_file() {
            explanations.push(explain(findings, selection, &path, None, None));
        }
        if explanations.is_empty() {
            return Err(Error::usage(format!("no test is called `{test}`"), HOW_TO_NAME_A_TEST));
        }
        Ok(explanations)
    }

    fn cases_called(&self, test: &str, path: &str, line: Option<u32>) -> Result<Vec<CaseId>> {
        if let Some((file, entry)) = self.map.find_file(path)?.filter(|(_, entry)| entry.is_test) {
            let Some(line) = line else { return Ok(entry.cases.clone().map(CaseId).collect()) };
            let Some(line) = self.recorded_line(file, line)? else { return Ok(Vec::new()) };
            let nearest = Facts::consult(&self.map, |facts| {
                let view = View::recorded(facts, file);
                view.at_line(line).first()?.outwards().map(|code| code.cases()).find(|cases| !cases.is_empty())
            });
            if let Some(cases) = nearest? {
                return Ok(cases.iter().map(CaseId).collect());
            }
        }
        let (mut exact, mut partial) = (Vec::new(), Vec::new());
        for (number, case) in self.map.cases().enumerate() {
            let name = &case?.name;
            if name.contains(test) {
                (if name == test { &mut exact } else { &mut partial }).push(CaseId(number as u32));
            }
        }
        Ok(if exact.is_empty() { partial } else { exact })
    }

    /// The tests that exercise a file, a line of one, or a symbol.
    pub fn who(&self, target: &str) -> Result<Selection> {
        let (path, line) = split_line(target);
        let path = self.project.relative(path.as_ref()).unwrap_or_default();
        let request = Request::default();
        let recorded = self.map.find_file(&path)?;
        let is_known = recorded.is_some() || self.project.root.join(&path).exists();
        if target.is_empty() || (!is_known && target.contains('/') && !target.contains('#')) {
            return Err(Error::usage(
                format!("there is no file `{target}`"),
                "give a path, or a name such as `Cart#total`",
            ));
        }
        let layer = local::read(self.mapped(), false, &mut Vec::new()).unwrap_or_default();
        let asked = line.map_or_else(|| Ok(vec![target.to_owned()]), |line| self.names_at(&path, line))?;
        let has_run = asked.iter().any(|name| !layer.edges.lookup(Used::Named(name).key()).is_empty());
        let learnt = Learnt { owed: Vec::new(), asked, ..local::learnt(self.mapped(), &layer) };
        let sources = match (recorded.filter(|(_, entry)| !entry.symbols.is_empty()), line) {
            (Some((file, entry)), Some(line)) => {
                let (outline, line) = (&self.map.symbols(file)?.outline, self.recorded_line(file, line)?);
                let holders = line.into_iter().flat_map(|line| outline.at_line(line));
                holders.map(|index| Source::assumed_symbol(entry, outline, index, line)).collect()
            }
            (None, Some(_)) if has_run => Vec::new(),
            (None, Some(_)) if recorded.is_none() => {
                return Err(Error::usage(
                    format!("the map has no file `{path}`"),
                    "check the path; a new file needs `impact record`",
                ));
            }
            _ => match assumed::sources(self.mapped(), split_line(target).0) {
                Err(_) if has_run => Vec::new(),
                sources => sources?,
            },
        };
        let mut settings = self.project.config.selection(request.granularity);
        settings.always_run = None;
        let mut findings =
            impact_engine::find(&self.map, &Question { sources, settings, learnt, ..Question::default() })?;
        if let Some(link) = findings.whole_suite.first().copied() {
            let cases = (0..self.map.case_count() as u32).collect();
            findings.evidence.push(Evidence { cases, signal: impact_engine::Signal::Indirect, link });
        }
        self.rank_offline(&findings, &request)
    }

    /// The symbols that hold a line of the file on disk.
    fn names_at(&self, path: &str, line: u32) -> Result<Vec<String>> {
        let text = read_file(&self.project.repo, path, EntryKind::File).and_then(as_text);
        let outline = impact_syntax::outline(path, text.as_deref());
        let names =
            |facts: &Facts<'_>| View::new(facts, path, &outline).at_line(line).iter().map(|it| it.name()).collect();
        Ok(Facts::consult(&self.map, names)?)
    }

    /// Where a line of the file on disk was when it was recorded; None if it is in code that is newer.
    fn recorded_line(&self, file: FileId, line: u32) -> Result<Option<u32>> {
        let path = &self.map.file(file)?.path;
        let Some(text) = read_file(&self.project.repo, path, EntryKind::File).and_then(as_text) else {
            return Ok(Some(line));
        };
        let count = lines::split(&text).count();
        if line == 0 || line as usize > count {
            let cause = format!("{path} has no line {line}");
            return Err(Error::usage(cause, format!("give a line from 1 to {count}")));
        }
        let (then, now) = (&self.map.symbols(file)?.outline, impact_syntax::outline(path, Some(&text)));
        if then.doubtful || now.doubtful {
            return Ok(Some(line));
        }
        let index = now.at_line(line)[0];
        let counterpart = diff::matches(then, &now).iter().position(|new| *new == Some(index));
        Ok(counterpart.map(|old| {
            let was = &then.symbols[old];
            let moved = was.first_line.saturating_add(line - now.symbols[index].first_line);
            if then.at_line(moved).contains(&old) { moved } else { was.first_line }
        }))
    }
}

fn explain(
    findings: &Findings,
    selection: &Selection,
    path: &str,
    name: Option<&str>,
    id: Option<CaseId>,
) -> Explanation {
    let recorded = findings.evidence.iter().filter(|it| id.is_some_and(|id| it.cases.contains(id.0))).map(|it| it.link);
    let picked = findings
        .picks
        .iter()
        .filter(|it| it.path == path && (it.name.is_none() || it.name.as_deref() == name))
        .map(|it| it.link);
    let links = Vec::from_iter(recorded.chain(picked).chain(findings.whole_suite.iter().copied()));
    // Whoever runs the changed lines of a method runs the method.
    let is_news = |link: &LinkId| match findings.reason(*link) {
        Reason::Runs(name) => !links.iter().any(|it| *findings.reason(*it) == Reason::RunsChangedLines(name.clone())),
        _ => true,
    };
    let chains: Vec<_> = (links.iter().copied().filter(is_news))
        .take(MOST_CHAINS)
        .map(|link| findings.chain(link).into_iter().map(|reason| wording::of(reason).into()).collect())
        .chain(selection.endorsed.get(path).map(|reason| vec![Arc::clone(reason)]))
        .collect();
    let is_this =
        |case: &crate::selection::TestCase| if id.is_some() { case.id == id } else { Some(case.name.as_str()) == name };
    let selected = selection.whole_suite
        || selection.tests.iter().any(|file| file.test == path && (file.whole_file || file.cases.iter().any(is_this)));
    let note = match (selected, chains.is_empty()) {
        (true, _) => selection.whole_suite.then_some("the whole suite is selected"),
        _ if id.is_some_and(|id| findings.renamed.get(&id) == Some(&None)) => Some("the change deletes it"),
        _ if crate::jev::dropped(selection, path) => Some("the change reaches it only weakly, and Jev dropped it"),
        (false, false) => {
            Some("the change reaches it, but `--max`, `--min-score`, `--budget` or `--split` left it out")
        }
        _ if selection.files.is_empty() => Some("nothing has changed"),
        _ if id.is_none() => Some("it was not recorded, and names nothing that changed"),
        _ => Some("when it was recorded, it ran, read and named nothing that the change reaches"),
    };
    Explanation {
        test: path.to_owned(),
        name: name.map(str::to_owned),
        selected,
        chains,
        note: note.map(str::to_owned),
    }
}
