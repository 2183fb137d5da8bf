//! What a rule can say about a suspect.

use impact_model::{CaseId, NodeSet};

use crate::cx::SourceId;
use crate::findings::{Gap, How, SymbolReport};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::suspect::{Force, Suspect};

#[derive(Debug)]
pub enum Step {
    /// This may differ too. Without a reason it is only another side of the same thing.
    Suspects(Suspect, Option<Reason>),
    /// These tests can see it.
    Reaches(Tests, Reason),
    /// The rule cannot tell.
    Unsure(Doubt),
    /// A guess, for when the better evidence of `unless` leads to no test.
    Otherwise { unless: Suspect, then: Suspect },
    /// Something for the report, which selects nothing.
    Notes(Note),
}

#[derive(Debug)]
pub enum Tests {
    /// The cases among these are selected, and the scopes and statements become suspects.
    Recorded(NodeSet, Signal, Force),
    /// A case by its name, or with None a whole file.
    InSource(String, Option<String>, Signal),
    /// Any one of these cases would show the same failure.
    OneOf(NodeSet),
    All,
}

/// What a rule cannot tell, and the next wider set that is sure to hold the tests in question.
#[derive(Debug)]
pub struct Doubt {
    pub why: Reason,
    pub wider: Wider,
}

#[derive(Debug)]
pub enum Wider {
    Suspect(Suspect),
    /// The same, unless its tests take more time than doubts are allowed. Then they are weighed as `Cases` are.
    IfQuick(Suspect),
    Suite,
    /// The tests with outdated footprints that may have come to run whatever goes by this name.
    Outdated(String),
    /// These cases. Unless harm is likely, leaving them out for their cost is within the stated limits.
    Cases {
        cases: NodeSet,
        is_likely: bool,
    },
}

#[derive(Debug)]
pub enum Note {
    /// How a file was traced: the first of these that applies.
    Traced(SourceId, Vec<Trace>),
    Symbol(SymbolReport),
    /// A gap, unless the suspect, if there is one, leads to a test.
    Gap(Gap, Option<Suspect>),
    /// A recorded case that goes by another name now, or (None) is gone.
    Renamed(CaseId, Option<String>),
    /// Cases whose own text names a changed symbol.
    Mentioning(NodeSet),
    /// A test file that is named after a changed file.
    Conventional(String),
    Endpoint(String),
    TestId(String),
    /// A probe that a rule wanted and the recording lacks.
    Unavailable(&'static str),
    /// The numbers that learnt edges lead to; None where they cannot show all whom the suspect affects.
    Learnt(Option<NodeSet>),
}

#[derive(Debug)]
pub struct Trace {
    /// It applies if this leads to a test; with None, always.
    pub if_reached: Option<Suspect>,
    pub how: How,
    pub note: Option<Reason>,
}

impl Trace {
    pub fn always(how: How, note: impl Into<Option<Reason>>) -> Self {
        Self { if_reached: None, how, note: note.into() }
    }

    pub fn if_reached(suspect: Suspect, how: How, note: impl Into<Option<Reason>>) -> Self {
        Self { if_reached: Some(suspect), how, note: note.into() }
    }
}

/// The steps from one suspect, as the rules add them.
#[derive(Debug, Default)]
pub struct Steps(pub Vec<Step>);

impl Steps {
    pub fn suspect(&mut self, suspect: Suspect) {
        self.0.push(Step::Suspects(suspect, None));
    }

    pub fn suspect_because(&mut self, suspect: Suspect, reason: Reason) {
        self.0.push(Step::Suspects(suspect, Some(reason)));
    }

    /// These nodes computed something from the suspect.
    pub fn reach(&mut self, nodes: NodeSet, signal: Signal, reason: Reason) {
        self.reach_with(Force::Computed, nodes, signal, reason);
    }

    /// These nodes only named or touched it.
    pub fn touch(&mut self, nodes: NodeSet, signal: Signal, reason: Reason) {
        self.reach_with(Force::Touched, nodes, signal, reason);
    }

    pub fn reach_with(&mut self, force: Force, nodes: NodeSet, signal: Signal, reason: Reason) {
        if !nodes.is_empty() {
            self.0.push(Step::Reaches(Tests::Recorded(nodes, signal, force), reason));
        }
    }

    pub fn pick(&mut self, path: &str, name: Option<String>, signal: Signal, reason: Reason) {
        self.0.push(Step::Reaches(Tests::InSource(path.to_owned(), name, signal), reason));
    }

    pub fn one_of(&mut self, cases: NodeSet, reason: Reason) {
        self.0.push(Step::Reaches(Tests::OneOf(cases), reason));
    }

    pub fn everything(&mut self, reason: Reason) {
        self.0.push(Step::Reaches(Tests::All, reason));
    }

    pub fn unsure(&mut self, why: Reason, wider: Wider) {
        self.0.push(Step::Unsure(Doubt { why, wider }));
    }

    pub fn otherwise(&mut self, unless: Suspect, then: Suspect) {
        self.0.push(Step::Otherwise { unless, then });
    }

    pub fn note(&mut self, note: Note) {
        self.0.push(Step::Notes(note));
    }

    pub fn traced(&mut self, source: SourceId, traces: impl Into<Vec<Trace>>) {
        self.note(Note::Traced(source, traces.into()));
    }

    pub fn word(&mut self, word: &str) {
        self.suspect(Suspect::Word(word.to_owned()));
    }
}
