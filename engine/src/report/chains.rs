//! Each suspect's best predecessor, and from those the chain of reasons that leads from the change to a test.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use impact_model::ScopeKind;

use crate::cx::Cx;
use crate::findings::{Findings, LinkId};
use crate::reason::{Actor, Reason};
use crate::signal::Signal;
use crate::solver::Graph;
use crate::step::{Doubt, Note, Step, Tests, Wider};
use crate::suspect::Suspect;

/// The best way to a vertex.
#[derive(Clone, Copy, Default)]
struct Way {
    /// How many reasons lie between the change and it. With any, it is reached indirectly.
    detours: u32,
    /// The vertex before it, and the step of that.
    from: Option<(usize, usize)>,
}

pub struct Chains<'a, 'c> {
    cx: &'a Cx<'c>,
    graph: &'a Graph,
    ways: Vec<Way>,
    /// The vertices, sorted by their suspects. That order, unlike the solver's, is the same however it went.
    sorted: Vec<usize>,
    /// The link that ends at each vertex, once it has been asked for.
    links: Vec<Option<Option<LinkId>>>,
}

fn reason_of(step: &Step) -> Option<&Reason> {
    match step {
        Step::Suspects(_, reason) => reason.as_ref(),
        Step::Reaches(_, reason) => Some(reason),
        Step::Unsure(doubt) => Some(&doubt.why),
        Step::Otherwise { .. } | Step::Notes(_) => None,
    }
}

/// Orders the steps of one vertex.
fn order(step: &Step) -> impl Ord {
    let tests = match step {
        Step::Reaches(Tests::Recorded(nodes, signal, _), _) => Some((*signal, nodes.len(), nodes.min(), None)),
        Step::Reaches(Tests::InSource(path, name, signal), _) => Some((*signal, 0, None, Some((path, name)))),
        Step::Unsure(Doubt { wider: Wider::Cases { cases, is_likely }, .. }) => {
            Some((if *is_likely { Signal::Runs } else { Signal::Static }, cases.len(), cases.min(), None))
        }
        _ => None,
    };
    (reason_of(step), tests)
}

impl<'a, 'c> Chains<'a, 'c> {
    pub fn new(cx: &'a Cx<'c>, graph: &'a Graph) -> Self {
        let vertices = &graph.vertices;
        let mut sorted: Vec<usize> = (0..vertices.len()).collect();
        sorted.sort_unstable_by_key(|vertex| &vertices[*vertex].suspect);
        let mut rank = vec![0; vertices.len()];
        sorted.iter().enumerate().for_each(|(place, vertex)| rank[*vertex] = place);

        let mut ways: Vec<Option<Way>> = vec![None; vertices.len()];
        // Shortest first; ties go by the suspects and then the reasons.
        let mut waiting = BinaryHeap::from([Reverse((0, 0, 0, None, 0, 0))]);
        while let Some(Reverse((detours, place, from, _, step, length))) = waiting.pop() {
            let vertex = sorted[place];
            if ways[vertex].is_some() {
                continue;
            }
            ways[vertex] = Some(Way { detours, from: (length > 0).then_some((sorted[from], step)) });
            for (to, step) in vertices[vertex].next.iter().filter(|(to, _)| ways[*to].is_none()) {
                let reason = reason_of(&vertices[vertex].steps[*step]);
                let is_detour = reason.is_some_and(|reason| !reason.is_origin() && !reason.is_doubt_about_file());
                waiting.push(Reverse((detours + u32::from(is_detour), rank[*to], place, reason, *step, length + 1)));
            }
        }
        let ways = ways.into_iter().map(Option::unwrap_or_default).collect();
        Self { cx, graph, ways, sorted, links: vec![None; vertices.len()] }
    }

    /// Every step with its vertex, the nearest to the change first.
    pub fn steps_in_order(&self) -> Vec<(usize, &'a Step)> {
        let mut vertices = self.sorted.clone();
        vertices.sort_by_key(|vertex| self.ways[*vertex].detours);
        let mut all = Vec::new();
        for vertex in vertices {
            let first = all.len();
            let steps = self.graph.vertices[vertex].steps.iter();
            all.extend(steps.filter(|it| matches!(it, Step::Reaches(..) | Step::Unsure(_))).map(|step| (vertex, step)));
            all[first..].sort_by_key(|(_, step)| order(step));
        }
        all
    }

    pub fn notes_in_order(&self) -> Vec<&'a Note> {
        let mut all = Vec::new();
        for vertex in &self.sorted {
            let (first, steps) = (all.len(), self.graph.vertices[*vertex].steps.iter());
            all.extend(steps.filter_map(|step| if let Step::Notes(note) = step { Some(note) } else { None }));
            all[first..].sort_by_key(|note| match note {
                Note::Symbol(symbol) => Some(&symbol.name),
                Note::Gap(gap, _) => gap.symbol.as_ref(),
                _ => None,
            });
        }
        all
    }

    pub fn weaken(&self, vertex: usize, signal: Signal) -> Signal {
        if self.ways[vertex].detours > 0 { signal.weakened() } else { signal }
    }

    /// The reason that the best way to a vertex ends with.
    fn incoming(&self, vertex: usize) -> Option<&'a Reason> {
        let (from, step) = self.ways[vertex].from?;
        reason_of(&self.graph.vertices[from].steps[step])
    }

    /// A reason that one of a vertex's steps gives, filled in where it speaks of how the vertex was reached.
    pub fn completed(&self, vertex: usize, reason: &Reason) -> Reason {
        let did = || {
            self.ways[vertex].from.zip(self.incoming(vertex)).map(|((from, _), it)| Box::new(self.completed(from, it)))
        };
        match (reason, matches!(reason, Reason::InGroup | Reason::OutsideAnyTest).then(did).flatten()) {
            (Reason::InGroup, Some(did)) => Reason::Through(Actor::GroupMember, did),
            (_, Some(did)) => Reason::Through(Actor::Process, did),
            (_, None) => reason.clone(),
        }
    }

    /// Adds the link for a reason that one of a vertex's steps gives, and all links that lead to it.
    pub fn link(&mut self, vertex: usize, reason: &Reason, findings: &mut Findings) -> LinkId {
        let earlier = std::iter::successors(Some(vertex), |at| self.ways[*at].from.map(|(from, _)| from));
        let missing: Vec<usize> = earlier.take_while(|at| self.links[*at].is_none()).collect();
        for at in missing.into_iter().rev() {
            let cause = self.ways[at].from.and_then(|(from, _)| self.links[from].flatten());
            let own = self.arrival(at).map(|reason| findings.add_link(cause.filter(|_| !reason.is_origin()), reason));
            self.links[at] = Some(own.or(cause));
        }
        findings.add_link(self.links[vertex].flatten(), self.completed(vertex, reason))
    }

    /// How a vertex came to be suspected, if that takes a link of its own.
    fn arrival(&self, vertex: usize) -> Option<Reason> {
        let did = self.completed(self.ways[vertex].from?.0, self.incoming(vertex)?);
        let actor = match self.graph.vertices[vertex].suspect {
            Suspect::Statement(id, _) => Actor::Statement(self.cx.symbol(id)?.name()),
            Suspect::Scope(id, ..) => match self.cx.facts.scope(id)?.0 {
                scope if scope.kind == ScopeKind::Group => Actor::Group(scope.label.clone()),
                scope if scope.kind == ScopeKind::Fill => Actor::Cache(scope.label.clone()),
                _ => return None,
            },
            _ => return Some(did),
        };
        Some(Reason::Through(actor, Box::new(did)))
    }
}
