//! Draws up the roster of a run: the cases that the map and earlier runs know, and which of them have to run.

use std::collections::BTreeMap;

use impact_map_format::{BlobId, CaseId, Framework};
use impact_selector::local::LearntCase;
use impact_selector::{Result, Selection, Selector, conventions, text};
use rustc_hash::FxHashMap;

use crate::company::{self, Companies};
use crate::learnt::sources::{Sources, line_follower};
use crate::options::Options;
use crate::past::Past;
use crate::roster::{Case, File, LAST, Roster, Standing};

pub struct Known<'a, 's> {
    pub selector: &'a Selector,
    pub sources: &'a Sources<'s>,
    pub past: &'a Past<'s>,
    /// What recorded cases are called now; None for those that are gone.
    pub renamed: &'a BTreeMap<CaseId, Option<String>>,
    pub runs_rspec: bool,
}

impl Known<'_, '_> {
    pub fn roster(&self, selection: &Selection, options: &Options) -> Result<(Roster, Companies)> {
        let is_everything = selection.whole_suite || options.shadow;
        let mut learnt: FxHashMap<&str, Vec<(u32, &LearntCase)>> = FxHashMap::default();
        self.past.notes.learnt_cases().for_each(|it| learnt.entry(&it.1.path).or_default().push(it));
        let mut paths: Vec<&str> = selection.tests.iter().map(|file| file.test.as_str()).collect();
        paths.extend(self.past.failures.orders.iter().flatten().map(|member| member.path.as_str()));
        // The first part of a whole suite also runs whatever the command finds and no part has.
        let first_part = selection.split.as_ref().filter(|plan| plan.whole_suite && plan.part == 1);
        paths.extend(first_part.iter().flat_map(|plan| &plan.others).map(String::as_str));
        if is_everything {
            for file in self.selector.map.files() {
                let (_, entry) = file?;
                paths.extend((!entry.cases.is_empty()).then_some(entry.path.as_str()));
            }
            paths.extend(learnt.keys());
        }
        let mut roster = Roster { is_open: is_everything || first_part.is_some(), ..Roster::default() };
        for path in paths {
            if !roster.files.contains_key(path) && self.selector.project.root.join(path).is_file() {
                self.add_file(&mut roster, path, learnt.get(path).map_or(&[], Vec::as_slice))?;
            }
        }
        // An open failure runs first, after the tests that it failed after. Their passes prove nothing of it.
        let (companies, mut rank) = (self.past.failures.placed(&roster), 0);
        let open = companies.failures().filter(|at| self.past.is_owed(&roster.cases[*at]));
        let company = company::longest(open.filter_map(|at| Some(companies.of(at)?.0))).concat();
        for at in &company {
            roster.select(*at, rank);
            rank += 1;
        }
        selection.tests.iter().for_each(|test| roster.want(test, &mut rank));
        if is_everything {
            roster.want_the_rest(selection.whole_suite);
        }
        if !options.rerun && !options.shadow && options.refresh.is_none() {
            self.spare_verified(&mut roster);
            company.iter().for_each(|at| roster.cases[*at].standing = Standing::Wanted);
        }
        for case in roster.cases.iter_mut().filter(|case| options.fail_fast && case.is_waiting()) {
            case.is_excused = self.past.tends_to_fail(case);
        }
        Ok((roster, companies))
    }

    fn add_file(&self, roster: &mut Roster, path: &str, learnt: &[(u32, &LearntCase)]) -> Result<()> {
        let (map, now) = (&self.selector.map, self.sources.blob(path));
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
        roster.files.insert(path.to_owned(), File { rank: LAST, ..File::default() });
        if let Some((id, entry)) = map.find_file(path)?.filter(|(_, entry)| !entry.cases.is_empty()) {
            let is_edited = entry.blob.is_none() || entry.blob.as_ref() != now;
            let outline = is_edited.then(|| self.sources.outline(path)).transpose()?;
            let follow =
                outline.as_ref().map(|now| Result::Ok(line_follower(&map.symbols(id)?.outline, now))).transpose()?;
            for number in entry.cases.clone() {
                let case = map.case(CaseId(number))?;
                framework = Some(case.framework);
                let line = follow.as_ref().map_or(case.line, |follow| follow(case.line).unwrap_or(0));
                if let Some(name) = self.renamed.get(&CaseId(number)).map_or(Some(&case.name), Option::as_ref) {
                    roster.add(known(number, name, &case.locator, line));
                }
            }
        }
        for alike in learnt.chunk_by(|a, b| a.1.blob == b.1.blob) {
            let lines = alike.iter().map(|(_, case)| case.line).collect();
            for ((number, case), line) in alike.iter().zip(self.lines_now(path, &alike[0].1.blob, lines)?) {
                roster.add(known(*number, &case.name, &case.locator, line));
            }
        }
        roster.files.entry(path.to_owned()).or_default().framework =
            framework.unwrap_or_else(|| self.guess_framework(path));
        Ok(())
    }

    fn spare_verified(&self, roster: &mut Roster) {
        for case in roster.cases.iter_mut().filter(|case| case.is_waiting() && self.past.is_verified(case)) {
            case.standing = Standing::Verified;
        }
        roster
            .files
            .iter_mut()
            .for_each(|(path, file)| file.is_open = file.is_open && !self.past.is_listed(Some(path)));
        roster.is_open = roster.is_open && !self.past.is_listed(None);
    }

    /// Where lines of an earlier version of a file are now.
    fn lines_now(&self, path: &str, blob: &BlobId, lines: Vec<u32>) -> Result<Vec<u32>> {
        if self.sources.blob(path) == Some(blob) {
            return Ok(lines);
        }
        let text =
            self.past.history.texts.get(blob).cloned().or_else(|| self.selector.project.repo.blob_if_at_hand(blob));
        let (then, now) = (
            impact_syntax::outline(path, text.as_deref().map(text::normalize).as_deref()),
            self.sources.outline(path)?,
        );
        let follow = line_follower(&then, &now);
        Ok(lines.into_iter().map(|line| follow(line).unwrap_or(0)).collect())
    }

    fn guess_framework(&self, path: &str) -> Framework {
        let map = &self.selector.map;
        let recorded = (0..map.case_count() as u32).filter_map(|number| Some(map.case(CaseId(number)).ok()?.framework));
        let mut in_ruby = recorded.filter(|framework| *framework != Framework::Cucumber);
        // Cases are sorted by file, so `spec/` comes before `test/`.
        let has_specs = self.runs_rspec || in_ruby.clone().next() == Some(Framework::Rspec);
        match in_ruby.next_back() {
            _ if conventions::is_feature(path) => Framework::Cucumber,
            _ if has_specs && path.ends_with("_spec.rb") => Framework::Rspec,
            Some(Framework::TestUnit) => Framework::TestUnit,
            _ => Framework::Minitest,
        }
    }
}
