//! Turns constructs into the parts of a project: gives them names, and fills their holes with calls to one another.

use std::collections::BTreeMap;

use crate::grammar::Construct;
use crate::model::{Clause, File, Framework, Id, Node, Offer, Part, Piece, Project, Role, Value};
use crate::random::Random;

/// Few, so that most methods and constants have namesakes.
pub const METHODS: &[&str] = &["total", "rate", "price", "weight", "call", "amount", "score", "size", "cost"];
const VALUE_NAMES: &[&str] = &["RATE", "LIMIT", "BASE", "TABLE"];
const NOUNS: &[&str] = &[
    "Cart", "Order", "Tax", "Fare", "Depot", "Parcel", "Ledger", "Coupon", "Route", "Meter", "Tariff", "Stock",
    "Batch", "Quote", "Permit", "Ticket", "Wallet", "Crate", "Voyage", "Refund", "Lease", "Badge", "Kiosk", "Toll",
];
const CONDITIONS: &[&str] = &["((_).even? ? _ : _)", "((_).odd? ? _ : _)", "(_ > 50 ? _ : _)"];
const WRAPPERS: &[&str] = &["[1, 2].sum { _ }", "-> { _ }.call", "(_).then { |got| got + 1 }", "Integer(\"#{_}\")"];
const CONTINUATIONS: &[&str] = &["end", "else", "elsif", "when", "in", "rescue", "ensure", "}", "]", ")"];

/// What each `$x` of a construct stands for.
type Names = BTreeMap<char, String>;

pub struct Composer<'a> {
    pub project: Project,
    pub random: Random,
    pub grammar: &'a [Construct],
}

pub fn project(grammar: &[Construct], mut random: Random) -> Project {
    let framework = if random.below(6) == 0 { Framework::RSpec } else { Framework::Minitest };
    let (order, size) = (1 + random.below(9999), 6 + random.below(7));
    let project = Project { framework, order, parts: Vec::new(), expected: BTreeMap::new(), last_id: 0 };
    let mut composer = Composer { project, random, grammar };
    for position in 0..size {
        composer.add_library_part(position);
    }
    for subject in 0..size {
        // Some parts are tested only through others.
        if subject + 2 >= size || !composer.one_in(5) {
            composer.add_tests(subject);
        }
    }
    composer.project
}

impl Composer<'_> {
    pub fn one_in(&mut self, times: usize) -> bool {
        self.random.below(times) == 0
    }

    pub fn any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let items: Vec<T> = items.into_iter().collect();
        let place = self.random.below(items.len());
        items.into_iter().nth(place)
    }

    pub fn layout(&mut self) -> usize {
        self.random.below(1 << 16)
    }

    pub fn add_library_part(&mut self, position: usize) {
        let grammar = self.grammar;
        let (construct, loan) = loop {
            let construct = self.random.pick(grammar);
            let loan = construct.needs.as_ref().and_then(|kind| self.offer(kind, position));
            if construct.tests.is_none() && construct.needs.is_some() == loan.is_some() {
                break (construct, loan);
            }
        };
        let mut names = self.names();
        if let Some((_, offer)) = &loan {
            names.extend([('X', offer.constant.clone()), ('x', offer.method.clone())]);
        }
        // A change to another part must not depend on which tests have run.
        let role = match self.random.below(6) {
            _ if construct.alters => Role::Booted,
            0 => Role::Booted,
            1 | 2 => Role::Autoloaded,
            _ => Role::Required,
        };
        self.add_part(position, construct, &names, role, loan.map(|(lender, _)| lender));
    }

    /// Adds a test file for the library's part at `subject`, as a rule named after it.
    pub fn add_tests(&mut self, subject: usize) {
        let framework = if self.project.framework == Framework::Minitest { "minitest" } else { "rspec" };
        let fitting =
            self.grammar.iter().filter_map(|it| Some((it, it.tests.as_ref().filter(|it| it.0 == framework)?)));
        let (construct, (_, group)) = self.any(fitting).expect("each framework has a construct");
        let mut names = self.names();
        let Part { id, calls, names: subjects, .. } = self.project.parts[subject].clone();
        let has_tests = self.project.tests().iter().any(|test| test.name.starts_with(&subjects[0]));
        let title = if has_tests || self.one_in(3) { self.new_constant(&names) } else { subjects[0].clone() };
        names.extend([('t', snake_case(&title)), ('T', title)]);
        let position = self.project.parts.len();
        self.add_part(position, construct, &names, Role::Tests(fill(group, &names)), None);

        let own = self.project.parts[position].calls.clone().into_iter();
        let own: Vec<Value> = own.map(|call| Value::Call(self.project.parts[position].id, call)).collect();
        for value in calls.into_iter().map(|call| Value::Call(id, call)).chain(own) {
            self.add_case(position, value);
        }
        let value = self.value(position);
        self.add_case(position, value);
    }

    pub fn add_case(&mut self, part: usize, value: Value) -> Option<()> {
        let is_marker = |node: &&Node| node.pieces().any(|piece| matches!(piece, Piece::Cases));
        let marker = self.project.parts[part].nodes().into_iter().find(is_marker)?.id;
        let id = self.project.new_id();
        let name = format!("{}_{id}", self.random.pick(METHODS));
        let (text, value, expected) = (|it: &str| Piece::Text(it.into()), Piece::Value(value), Piece::Expected(id));
        let (opening, line) = match self.project.framework {
            Framework::Minitest => {
                (format!("def test_{name}"), vec![text("assert_equal "), expected, text(", "), value])
            }
            Framework::RSpec => {
                (format!("it \"{name}\" do"), vec![text("expect("), value, text(").to eq("), expected, text(")")])
            }
        };
        let mut node = self.nodes(part, &format!("{opening}\n  assertion\nend")).remove(0);
        node.clauses[0].body[0].clauses[0].line = line;
        let (list, place) = self.project.parts[part].siblings(marker);
        list.insert(place, Node { id, case: Some(name), ..node });
        Some(())
    }

    fn add_part(&mut self, position: usize, construct: &Construct, names: &Names, role: Role, lender: Option<Id>) {
        let is_used = |letter: &char| construct.files.iter().any(|file| file.text.contains(&format!("${letter}")));
        let offer = |[kind, constant, method]: &[String; 3]| Offer {
            kind: kind.clone(),
            constant: fill(constant, names),
            method: fill(method, names),
        };
        let part = Part {
            id: self.project.new_id(),
            construct: construct.name.clone(),
            role,
            files: Vec::new(),
            names: "ABCDEKLTabcde".chars().filter(is_used).map(|letter| names[&letter].clone()).collect(),
            calls: construct.calls.iter().map(|call| fill(call, names)).collect(),
            offers: construct.offers.iter().map(offer).collect(),
            lenders: lender.into_iter().collect(),
        };
        self.project.parts.insert(position, part);
        for template in &construct.files {
            let nodes = self.nodes(position, &fill(&template.text, names));
            let file = self.file(fill(&template.path, names), nodes);
            let present = !template.is_optional || self.one_in(2);
            self.project.parts[position].files.push(File { present, ..file });
        }
    }

    pub fn file(&mut self, path: String, nodes: Vec<Node>) -> File {
        File { id: self.project.new_id(), path, present: true, layout: self.layout(), nodes }
    }

    /// An offer from one of the first `count` parts.
    pub fn offer(&mut self, kind: &str, count: usize) -> Option<(Id, Offer)> {
        let parts = self.project.parts[..count].iter();
        let offers = parts.flat_map(|part| part.offers.iter().map(|offer| (part.id, offer.clone())));
        self.any(offers.filter(|(_, offer)| offer.kind == kind).collect::<Vec<_>>())
    }

    fn names(&mut self) -> Names {
        let mut names = Names::new();
        for letter in 'A'..='E' {
            names.insert(letter, self.new_constant(&names));
        }
        for (letters, pool) in [("abcde", METHODS), ("KL", VALUE_NAMES)] {
            let mut pool = pool.to_vec();
            names.extend(letters.chars().map(|letter| (letter, pool.remove(self.random.below(pool.len())).into())));
        }
        names.insert('p', snake_case(&names[&'A']));
        names
    }

    pub fn new_constant(&mut self, reserved: &Names) -> String {
        let mut name = String::new();
        let taken = || self.project.parts.iter().flat_map(|part| &part.names).chain(reserved.values());
        while name.is_empty() || taken().any(|it| *it == name) {
            name.push_str(self.random.pick::<&str>(NOUNS));
        }
        name
    }

    /// How many parts, from the first on, this one may call without coming back to itself.
    pub fn reach(&self, part: usize) -> usize {
        let Part { role, lenders, .. } = &self.project.parts[part];
        let altered = lenders.iter().filter(|_| *role == Role::Booted).filter_map(|id| self.project.position(*id));
        altered.fold(part.min(self.project.library().len()), usize::min)
    }

    pub fn call(&mut self, part: usize) -> Option<Value> {
        let callee = self.any(0..self.reach(part))?;
        let callee = &self.project.parts[callee];
        Some(Value::Call(callee.id, self.random.pick(&callee.calls).clone()))
    }

    fn number(&mut self) -> usize {
        1 + self.random.below(99)
    }

    fn operand(&mut self, part: usize) -> Value {
        let call = self.call(part).filter(|_| self.one_in(2));
        call.unwrap_or_else(|| Value::Number(self.number() as i64))
    }

    pub fn value(&mut self, part: usize) -> Value {
        let form = match self.random.below(12) {
            0..5 => return Value::Number(self.number() as i64),
            5..8 => return self.operand(part),
            8 | 9 => self.random.pick(&["_ + _", "(_ +\n_)", "[_, _].sum"]),
            10 => self.random.pick(CONDITIONS),
            _ => self.random.pick(WRAPPERS),
        };
        Value::Form(form, form.matches('_').map(|_| self.operand(part)).collect())
    }

    /// Reads Ruby with holes, by its indentation.
    pub fn nodes(&mut self, part: usize, text: &str) -> Vec<Node> {
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        self.block(part, &lines.map(|line| (line.len() - line.trim_start().len(), line.trim())).collect::<Vec<_>>())
    }

    fn block(&mut self, part: usize, mut lines: &[(usize, &str)]) -> Vec<Node> {
        let mut nodes: Vec<Node> = Vec::new();
        while let [(depth, line), rest @ ..] = lines {
            let (body, rest) = rest.split_at(rest.iter().take_while(|(inner, _)| inner > depth).count());
            let optional = line.strip_prefix("? ");
            let clause = Clause { line: self.pieces(part, optional.unwrap_or(line)), body: self.block(part, body) };
            let continues = line.split([' ', '.', ',']).next().is_some_and(|word| CONTINUATIONS.contains(&word));
            match nodes.last_mut().filter(|_| continues) {
                Some(node) => node.clauses.push(clause),
                None => {
                    let (id, present) = (self.project.new_id(), optional.is_none() || self.one_in(2));
                    nodes.push(Node { id, present, layout: self.layout(), case: None, clauses: vec![clause] });
                }
            }
            lines = rest;
        }
        nodes
    }

    fn pieces(&mut self, part: usize, line: &str) -> Vec<Piece> {
        let Some((before, (hole, after))) = line.split_once("{{").and_then(|(a, b)| Some((a, b.split_once("}}")?)))
        else {
            return vec![Piece::Text(line.into())];
        };
        let piece = match hole {
            "value" => Piece::Value(self.value(part)),
            "number" => Piece::Number(self.number()),
            "cases" => Piece::Cases,
            choices => {
                let mut choices: Vec<String> = choices.split(" / ").map(String::from).collect();
                let first = self.random.below(choices.len());
                choices.rotate_left(first);
                Piece::Choice(choices)
            }
        };
        [vec![Piece::Text(before.into()), piece], self.pieces(part, after)].concat()
    }
}

fn fill(template: &str, names: &Names) -> String {
    let (mut text, mut letters) = (String::new(), template.chars());
    while let Some(letter) = letters.next() {
        match (letter == '$').then(|| letters.next()).flatten() {
            None | Some('$') => text.push(letter),
            Some(key) => text += names.get(&key).unwrap_or_else(|| panic!("${key} stands for nothing in {template}")),
        }
    }
    text
}

fn snake_case(constant: &str) -> String {
    let letters = constant.chars().flat_map(|it| it.is_uppercase().then_some('_').into_iter().chain(it.to_lowercase()));
    letters.skip(1).collect()
}
