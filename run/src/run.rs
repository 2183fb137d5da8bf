//! The stages of a run, in order.

use std::time::{Instant, SystemTime};

use impact_engine::learnt::Used;
use impact_selector::limits::budget;
use impact_selector::record::Before;
use impact_selector::{Granularity, Request, Result, Selector};

use crate::base::Base;
use crate::choice::{Choice, choose};
use crate::command::Commands;
use crate::company::Companies;
use crate::course::Course;
use crate::enlist::Known;
use crate::events::{Event, Tell};
use crate::implicate::Suspects;
use crate::inquiry::Inquiry;
use crate::learnt::sources::Sources;
use crate::options::Options;
use crate::past::Past;
use crate::refresh::Harvest;
use crate::remember::Memory;
use crate::report::{Report, Shadow};
use crate::results::Results;
use crate::roster::Roster;
use crate::rounds::Rounds;
use crate::suite::Recorder;
use crate::vanished;
use crate::verdict::judge;

pub struct Run<'a> {
    selector: &'a Selector,
    options: &'a Options,
    pub choice: Choice,
    commands: Commands,
    /// Taken before the files were looked at, so that any later save is noticed.
    started: SystemTime,
    sources: Sources<'a>,
    past: Past<'a>,
    roster: Roster,
    companies: Companies,
}

impl<'a> Run<'a> {
    pub fn prepare(selector: &'a Selector, mut request: Request, options: &'a Options) -> Result<Self> {
        let started = SystemTime::now();
        let commands = Commands::find(&selector.project, &options.command)?;
        commands.queue.map_or(Ok(()), |_| crate::queue::Queue::refuse_unfit(options))?;
        if options.refresh.is_some() {
            Recorder::find()?;
            // A test that was spared would be left without its lines in the edited method.
            if request.granularity == Granularity::Line {
                request.granularity = Granularity::Method;
            }
        }
        let sources = Sources::new(selector)?;
        // The time is for the cases that have to run, which are known only later.
        let budget = request.limits.budget.take_if(|_| request.limits.split.is_none());
        let mut choice = choose(selector, &request, options.refresh.as_ref(), &commands)?;
        let past = Past::read(&sources, &choice.change, commands.setting(), request.uses_local_layer)?;

        let (renamed, runs_rspec) = (&choice.findings.renamed, commands.runs_rspec());
        let known = Known { selector, sources: &sources, past: &past, renamed, runs_rspec };
        let (mut roster, mut companies) = known.roster(&choice.selection, options)?;
        if let Some(budget) = budget {
            budget::apply_except(selector.mapped(), budget, &roster.verified(), &mut choice.selection)?;
            (roster, companies) = known.roster(&choice.selection, options)?;
        }
        Ok(Self { selector, options, choice, commands, started, sources, past, roster, companies })
    }

    pub fn execute(self, tell: Tell<'_>) -> Result<Report> {
        let Self { selector, options, choice, commands, started, sources, past, mut roster, companies } = self;
        let (Choice { change, findings, mut selection, agenda }, commands, sources, past) =
            (choice, &commands, &sources, &past);
        let (clock, is_whole_suite) = (Instant::now(), selection.whole_suite);
        let inquiry = &Inquiry { map: &selector.map, change: &change, past, companies: &companies };
        let superseded = agenda.as_ref().map(|_| &change);
        let memory = Memory { selector, sources, past, started, companies: &companies, superseded };

        let mut course = Course::default();
        if roster.has_work() {
            let base = Base { selector, change: &change, sources, commands };
            let rounds = Rounds::start(selector, options, commands, inquiry, base, tell)?;
            // If this fails, so will `remember`, which says so.
            let _ = memory.note_as_unfinished(&roster, is_whole_suite);
            course = rounds.run(&mut roster, &mut Suspects::new(&selector.map, sources, &change, &findings, &[]))?;
            course.keeps_owing = course.was_filtered || commands.excludes_a_tag();
        }
        let (roster, whole_course) = (&roster, &mut course);
        let course = &*whole_course;

        let judgement = |at| judge(&inquiry.evidence(roster, at, course));
        let judgements: Vec<_> = (0..roster.cases.len()).map(judgement).collect();
        let suspects = Suspects::new(&selector.map, sources, &change, &findings, &course.recordings);
        let results = Results { inquiry, roster, course, commands, is_whole_suite, fail_fast: options.fail_fast };
        let results = results.list(&judgements, suspects)?;

        let mut shadow = options.shadow.then(|| Shadow::of(&results, past.history.tally));
        let verdicts: Vec<_> = judgements.iter().map(|it| it.map(|it| it.verdict)).collect();
        match memory.remember(roster, course, &verdicts, shadow.as_mut(), tell) {
            Ok(learnt) => selection.gaps.retain(|gap| {
                !gap.is_untested || !learnt.contains(&Used::closing(&gap.path, gap.symbol.as_deref()).key())
            }),
            Err(error) => tell(Event::NotRemembered(&error)),
        }
        let deleted = vanished::tests(&selector.map, &change, &findings, roster)?;
        let until_failure = course.first_failure.and_then(|at| at.duration_since(started).ok());
        let mut report = Report {
            schema: 1,
            selection,
            results,
            deleted,
            elsewhere: course.elsewhere,
            errors: course.errors.clone(),
            interrupted: course.was_interrupted,
            seconds: clock.elapsed().as_secs_f64(),
            first_failure_seconds: until_failure.map(|it| it.as_secs_f64()),
            shadow,
            refresh: None,
            log: course.log.clone(),
            written: course.written(),
        };
        if let Err(error) = crate::trace::keep(sources, roster, &course.recordings, &report) {
            tell(Event::NotRemembered(&error));
        }
        let mut stored = Ok(());
        if let Some((agenda, options)) = agenda.zip(options.refresh.as_ref()) {
            let before = Before { at: started, files: sources.files.clone() };
            let harvest =
                Harvest { selector, agenda, selection: &report.selection, roster, judgements: &judgements, before };
            // The verdicts stand, also if the map cannot be written.
            stored = harvest.store(whole_course, options).map(|it| report.refresh = Some(it));
        }
        tell(Event::Finished(&report));
        stored.map(|()| report)
    }
}
