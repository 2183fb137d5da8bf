//! From a run's verdicts and recordings to the next map.
//!
//! | The test | Its footprint | Afterwards it is |
//! |---|---|---|
//! | passed | is replaced | current |
//! | is newly failing | is added to | due; so are the tests before it, if it fails only after them |
//! | was already failing, or is flaky | is added to | current, but each refresh runs one that fails |
//! | was skipped | is added to | due once, if it had passed and its file is the same |
//! | did not run, for a limit, Ctrl-C or a crash | stays | due |
//! | is gone from its file, or its file is | leaves | |
//!
//! What a file does as it loads is replaced when the file, or something that it ran, has changed. What a group's
//! set-up, a cache or the boot does is only added to, until a refresh runs the whole suite with no new failure.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use impact_engine::refresh::{Fate, Run, due_cases, next_number};
use impact_map_format::{Info, Map, MapData, Outcome, Topic};
use impact_selector::index::Earlier;
use impact_selector::record::{Before, has_whole_footprints, index_recording, lay_over, progress_bar};
use impact_selector::storage::{lock_beside, write_atomically};
use impact_selector::{Result, Selection, Selector};
use rustc_hash::FxHashMap;

use super::Agenda;
use crate::course::Course;
use crate::options::Refresh;
use crate::report::{Refreshed, TestName};
use crate::roster::{Case, Roster, Standing};
use crate::verdict::{Ground, Judgement, Verdict};

pub struct Harvest<'a> {
    pub selector: &'a Selector,
    pub agenda: Agenda,
    pub selection: &'a Selection,
    pub roster: &'a Roster,
    /// By case.
    pub judgements: &'a [Option<Judgement>],
    pub before: Before,
}

impl Harvest<'_> {
    pub fn store(self, course: &mut Course, options: &Refresh) -> Result<Refreshed> {
        let (project, map) = (&self.selector.project, &self.selector.map);
        let recording = std::mem::take(&mut course.recordings).into_iter().reduce(|mut all, later| {
            all.append(later);
            all
        });
        let fates = self.fates();
        let mut run = self.run(course)?;
        let has_gone_well = self.has_gone_well(course, &fates);
        // With a new footprint for every case, nothing of the old map is needed, and so nothing stale stays.
        let is_afresh = self.agenda.is_whole_suite && has_gone_well && recording.is_some();
        let kept = Some(map).filter(|_| !is_afresh);
        let (earlier, progress) =
            (Earlier { map: Some(map), is_kept: !is_afresh, may_leave_gaps: false }, progress_bar());
        let sources = map.info().sources.clone();
        let (mut data, snapshot) =
            index_recording(project, recording.unwrap_or_default(), (Some(&self.before), earlier), sources, &progress)?;
        progress.finish_and_clear();
        let is_trusted = has_whole_footprints(&data);
        let fates = self.judge(&mut data, &fates, is_trusted);
        run.has_whole_loads &= is_trusted && !fates.contains(&Fate::Owed);
        run.has_run_all_owed = has_gone_well && run.has_whole_loads && run.part.is_none();
        run.whole_files.retain(|_| is_trusted);
        // What a whole run of the command did not load is no part of its suite.
        if self.agenda.is_whole_suite && (self.selection.split.is_some() || !course.is_complete || !is_trusted) {
            run.owed_files.extend(self.unknown_files(&data, kept));
        }
        if is_afresh {
            (run.owed, run.gone) = Default::default();
        } else if minor_version(&data.info.ruby)
            .zip(minor_version(&map.info().ruby))
            .is_some_and(|(now, then)| now != then)
        {
            // Code may branch on the version of Ruby.
            run.owed.insert_range(0..map.case_count() as u32);
        }
        // What did not run is due, which says more.
        data.info.partial.clear();
        data.keys.retain(|(topic, _), _| *topic != Topic::Offered);
        data.info.recorded_at = self.before.at.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs());

        let recorded = fates.len();
        let has_nothing_new =
            !course.has_booted && self.selection.files.is_empty() && run.part.is_none() && run.owed.is_empty();
        if has_nothing_new && options.path.exists() && has_same_origin(&data.info, map.info()) {
            return self.report(map, recorded);
        }
        let refreshed = lay_over(project, kept, (data, snapshot), fates, &run)?;
        project.state_folder()?;
        let _lock = lock_beside(&options.path).ok();
        write_atomically(&options.path, refreshed.bytes())?;
        self.report(&refreshed, recorded)
    }

    /// The test files of which the next map, but for this run, would not know every case.
    fn unknown_files(&self, data: &MapData, kept: Option<&Map>) -> Vec<String> {
        let is_known = |path: &str| {
            let whole = kept.filter(|map| map.info().partial.is_empty());
            whole.and_then(|map| map.find_file(path).ok()?).is_some_and(|(_, entry)| !entry.cases.is_empty())
        };
        let is_left_out =
            |path: &str| !self.agenda.suite.has(path) || self.selector.project.config.run.leave_out.matches(path);
        let tests = data.files.iter().filter(|file| file.entry.is_test).map(|file| &file.entry.path);
        tests.filter(|path| !is_left_out(path) && !is_known(path)).cloned().collect()
    }

    /// By case of the roster; None for one that did not run.
    fn fates(&self) -> Vec<Option<Fate>> {
        let fate = |judgement: &Option<Judgement>| match judgement.as_ref()?.verdict {
            Verdict::Passed | Verdict::NewlyPassing => Some(Fate::Passed),
            Verdict::AlreadyFailing | Verdict::Flaky | Verdict::Skipped => Some(Fate::Added),
            Verdict::NewlyFailing => Some(Fate::Owed),
            Verdict::NotRun | Verdict::AlreadyVerified => None,
        };
        let mut fates: Vec<_> = self.judgements.iter().map(fate).collect();
        // Another machine would run such a failure alone, and see it pass.
        let needs_company = |it: &Judgement| it.verdict.blocks() && it.ground == Some(Ground::DependsOnOrder);
        for (case, _) in
            self.roster.cases.iter().zip(self.judgements).filter(|(_, it)| it.as_ref().is_some_and(needs_company))
        {
            case.company_of_failure()
                .into_iter()
                .flat_map(|(company, _)| company)
                .for_each(|at| fates[*at] = Some(Fate::Owed));
        }
        fates
    }

    fn has_gone_well(&self, course: &Course, fates: &[Option<Fate>]) -> bool {
        let is_settled = |(case, fate): (&Case, &Option<Fate>)| match fate {
            Some(Fate::Added) if case.outcome() == Some(Outcome::Skipped) => {
                self.recorded(case).is_none_or(|it| it.outcome == Outcome::Skipped)
            }
            Some(fate) => *fate != Fate::Owed,
            None => case.standing != Standing::Wanted || case.number.is_none(),
        };
        course.is_complete
            && !course.keeps_owing
            && self.selection.dropped == 0
            && self.roster.cases.iter().zip(fates).all(is_settled)
    }

    fn recorded(&self, case: &Case) -> Option<&impact_map_format::Case> {
        let map = &self.selector.map;
        map.case(impact_map_format::CaseId(case.number.filter(|number| (*number as usize) < map.case_count())?)).ok()
    }

    fn run(&self, course: &Course) -> Result<Run> {
        let gone =
            self.roster.cases.iter().filter(|case| case.standing == Standing::Gone && self.recorded(case).is_some());
        // Only the runner knew of it, and the command's usual filters leave it out.
        let is_excluded = |at: usize| self.roster.cases[at].number.is_none() && self.judgements[at].is_none();
        let is_accounted = |at: &usize| {
            let case = &self.roster.cases[*at];
            !case.attempts.is_empty() || case.standing == Standing::Gone || is_excluded(*at)
        };
        let files = self
            .roster
            .files
            .iter()
            .filter(|(_, it)| it.was_loaded && it.load_error.is_none() && it.cases.iter().all(is_accounted));
        let whole_files: BTreeSet<String> =
            files.filter(|(_, it)| course.is_complete || !it.is_open).map(|(path, _)| path.clone()).collect();
        Ok(Run {
            number: next_number(&self.selector.map)?,
            whole_files,
            gone: gone.filter(|_| course.errors.is_empty()).filter_map(|case| case.number).collect(),
            owed: self.agenda.owed.clone(),
            owed_files: self.agenda.owed_files.clone(),
            has_whole_loads: course.errors.is_empty(),
            part: self.selection.split.as_ref().map(|plan| format!("{}/{} {}", plan.part, plan.parts, plan.digest)),
            ..Run::default()
        })
    }

    /// The fate of each recorded case. A retry that passed alone does not make a failure flaky.
    fn judge(&self, data: &mut MapData, fates: &[Option<Fate>], is_trusted: bool) -> Vec<Fate> {
        let mut known: FxHashMap<(&str, &str, &str), (Fate, Option<Outcome>)> = FxHashMap::default();
        for (case, fate) in self.roster.cases.iter().zip(fates).filter_map(|(case, fate)| Some((case, (*fate)?))) {
            let own = known.entry((&case.path, &case.name, &case.locator)).or_insert((fate, case.outcome()));
            own.0 = if fate == Fate::Passed { own.0 } else { fate };
        }
        let judge = |case: &mut impact_map_format::Case| {
            let found = known.get(&(
                data.files[case.file.index()].entry.path.as_str(),
                case.name.as_str(),
                case.locator.as_str(),
            ));
            case.outcome = found.and_then(|(_, outcome)| *outcome).unwrap_or(case.outcome);
            match found {
                _ if !is_trusted => Fate::Owed,
                Some((fate, _)) => *fate,
                None => Fate::Added,
            }
        };
        data.cases.iter_mut().map(judge).collect()
    }

    fn report(&self, map: &Map, recorded: usize) -> Result<Refreshed> {
        let is_rotated = |case: &Case| case.number.is_some_and(|number| self.agenda.rotated.contains(number));
        let judged = self
            .roster
            .cases
            .iter()
            .zip(self.judgements)
            .filter(|(case, _)| is_rotated(case) && !case.attempts.is_empty());
        let failing = judged.clone().filter(|(_, it)| it.is_some_and(|it| it.verdict == Verdict::NewlyFailing));
        Ok(Refreshed {
            recorded,
            cases: map.case_count(),
            due: due_cases(map)?.len(),
            due_files: map.keys_under(Topic::Due, "")?.iter().filter(|(path, _)| !path.is_empty()).count(),
            rotated: judged.count() as u64,
            missed: failing
                .map(|(case, _)| TestName { test: case.path.clone(), name: Some(case.name.clone()) })
                .collect(),
        })
    }
}

fn has_same_origin(one: &Info, other: &Info) -> bool {
    (&one.commit, &one.tree, &one.maker) == (&other.commit, &other.tree, &other.maker)
}

/// Of a description such as `3.3.8`.
fn minor_version(ruby: &str) -> Option<Vec<&str>> {
    Some(ruby.split('.').take(2).collect()).filter(|_| !ruby.is_empty())
}
