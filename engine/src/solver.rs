//! A work list, run to a fixed point. Its state only grows, so the order of files, rules and steps cannot matter.

use impact_model::{FIRST_SCOPE, Node, NodeSet, cases_of, others_of};
use rustc_hash::FxHashMap;

use crate::cx::Cx;
use crate::step::{Doubt, Step, Steps, Tests, Wider};
use crate::suspect::Suspect;

/// Adds the steps from a suspect, and nothing if the suspect is not its business.
pub type Rule = fn(&Cx<'_>, &Suspect, &mut Steps);

/// Every suspect that the change leads to. The first is [`Suspect::Change`].
#[derive(Default)]
pub struct Graph {
    pub vertices: Vec<Vertex>,
    numbers: FxHashMap<Suspect, usize>,
}

pub struct Vertex {
    pub suspect: Suspect,
    pub steps: Vec<Step>,
    /// The vertices that it leads to, each with the index of the step that does.
    pub next: Vec<(usize, usize)>,
    /// It reaches a test, itself or through others.
    pub leads_to_tests: bool,
}

pub fn solve(cx: &Cx<'_>, rules: &[Rule]) -> Graph {
    solve_from(cx, rules, Suspect::Change)
}

fn solve_from(cx: &Cx<'_>, rules: &[Rule], first: Suspect) -> Graph {
    let (mut graph, mut done) = (Graph::default(), 0);
    graph.number(first);
    loop {
        while let Some(vertex) = graph.vertices.get(done) {
            let mut steps = Steps::default();
            rules.iter().for_each(|rule| rule(cx, &vertex.suspect, &mut steps));
            let is_gone =
                |step: &Step| matches!(step, Step::Reaches(Tests::InSource(path, ..), _) if cx.is_deleted(path));
            let steps = steps.0.into_iter().filter(|step| !is_gone(step));
            let steps: Vec<Step> = steps.map(|step| widened(cx, rules, step)).collect();
            graph.vertices[done].steps = Vec::with_capacity(steps.len());
            steps.into_iter().for_each(|step| graph.add(done, step));
            done += 1;
        }
        graph.find_what_leads_to_tests();
        // All guesses that are due are made together, so that none keeps another from being made.
        let guesses = graph.due_guesses();
        if guesses.is_empty() {
            return graph;
        }
        guesses.into_iter().for_each(|(from, suspect)| graph.add(from, Step::Suspects(suspect, None)));
    }
}

/// A doubt becomes its wider set. One that rests on thin evidence stays, to be weighed once all else is known.
fn widened(cx: &Cx<'_>, rules: &[Rule], step: Step) -> Step {
    match step {
        Step::Unsure(Doubt { why, wider: Wider::IfQuick(suspect) }) => {
            let cases = (!cx.is_wary).then(|| solve_from(cx, rules, suspect.clone()).cases(cx));
            match cases.filter(|cases| cx.facts.seconds_left(cx.allowance(), cases).is_none()) {
                Some(cases) => Step::Unsure(Doubt { why, wider: Wider::Cases { cases, is_likely: true } }),
                None => Step::Suspects(suspect, None),
            }
        }
        Step::Unsure(Doubt { why, wider: Wider::Suspect(suspect) }) => Step::Suspects(suspect, Some(why)),
        Step::Unsure(Doubt { why, wider: Wider::Suite }) => Step::Reaches(Tests::All, why),
        other => other,
    }
}

impl Graph {
    pub fn has(&self, suspect: &Suspect) -> bool {
        self.numbers.contains_key(suspect)
    }

    pub fn find(&self, suspect: &Suspect) -> Option<usize> {
        self.numbers.get(suspect).copied()
    }

    pub fn leads_to_tests(&self, suspect: &Suspect) -> bool {
        self.find(suspect).is_some_and(|number| self.vertices[number].leads_to_tests)
    }

    /// The recorded cases that it reaches.
    fn cases(&self, cx: &Cx<'_>) -> NodeSet {
        let steps = self.vertices.iter().flat_map(|vertex| &vertex.steps);
        steps.fold(NodeSet::new(), |all, step| match step {
            Step::Reaches(Tests::Recorded(nodes, ..), _) => all | cases_of(nodes),
            Step::Reaches(Tests::All, _) => cx.facts.all_cases(),
            _ => all,
        })
    }

    /// For each vertex, those that lead to it.
    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut all = vec![Vec::new(); self.vertices.len()];
        for (from, vertex) in self.vertices.iter().enumerate() {
            vertex.next.iter().for_each(|(to, _)| all[*to].push(from));
        }
        all
    }

    fn number(&mut self, suspect: Suspect) -> usize {
        *self.numbers.entry(suspect).or_insert_with_key(|suspect| {
            let suspect = suspect.clone();
            self.vertices.push(Vertex { suspect, steps: Vec::new(), next: Vec::new(), leads_to_tests: false });
            self.vertices.len() - 1
        })
    }

    fn add(&mut self, from: usize, step: Step) {
        let suspects: Vec<Suspect> = match &step {
            Step::Suspects(suspect, _) => vec![suspect.clone()],
            Step::Reaches(Tests::Recorded(nodes, signal, force), _) => {
                let suspect = |node| match node {
                    Node::Scope(id) => Some(Suspect::Scope(id, *force, signal.weakened())),
                    Node::Symbol(id) => Some(Suspect::Statement(id, *force)),
                    Node::Case(_) => None,
                };
                others_of(nodes).filter_map(suspect).collect()
            }
            _ => Vec::new(),
        };
        for suspect in suspects {
            let edge = (self.number(suspect), self.vertices[from].steps.len());
            self.vertices[from].next.push(edge);
        }
        self.vertices[from].steps.push(step);
    }

    fn find_what_leads_to_tests(&mut self) {
        // A sample that shows whether a file loads does not test the change.
        let has_tests = |step: &Step| match step {
            Step::Reaches(Tests::Recorded(nodes, ..), _) => nodes.min().is_some_and(|first| first < FIRST_SCOPE),
            Step::Reaches(tests, _) => !matches!(tests, Tests::OneOf(_)),
            _ => false,
        };
        let (predecessors, all) = (self.predecessors(), 0..self.vertices.len());
        self.vertices.iter_mut().for_each(|vertex| vertex.leads_to_tests = false);
        let mut waiting: Vec<usize> = all.filter(|at| self.vertices[*at].steps.iter().any(has_tests)).collect();
        while let Some(at) = waiting.pop() {
            if !std::mem::replace(&mut self.vertices[at].leads_to_tests, true) {
                waiting.extend(&predecessors[at]);
            }
        }
    }

    fn due_guesses(&self) -> Vec<(usize, Suspect)> {
        let mut due = Vec::new();
        for (from, vertex) in self.vertices.iter().enumerate() {
            for step in &vertex.steps {
                let Step::Otherwise { unless, then } = step else { continue };
                let is_made = self.find(then).is_some_and(|to| vertex.next.iter().any(|(next, _)| *next == to));
                if !is_made && !self.leads_to_tests(unless) {
                    due.push((from, then.clone()));
                }
            }
        }
        due
    }
}
