//! A generated project, as a tree that can be edited and cut without parsing Ruby.

use std::collections::{BTreeMap, BTreeSet};

/// Names a part, file or node through all the versions of a project.
pub type Id = usize;

#[derive(Clone, Copy, PartialEq)]
pub enum Framework {
    Minitest,
    RSpec,
}

#[derive(Clone)]
pub struct Project {
    pub framework: Framework,
    /// The seed by which the runner shuffles the tests.
    pub order: usize,
    /// The library, then the tests. A part calls only earlier ones, so every call ends.
    pub parts: Vec<Part>,
    /// What each test case asserts.
    pub expected: BTreeMap<Id, i64>,
    pub last_id: Id,
}

/// One use of a construct.
#[derive(Clone)]
pub struct Part {
    pub id: Id,
    pub construct: String,
    pub role: Role,
    /// The first loads the others.
    pub files: Vec<File>,
    /// The constants and methods that were named for it.
    pub names: Vec<String>,
    /// Ruby expressions that use it and give an integer.
    pub calls: Vec<String>,
    pub offers: Vec<Offer>,
    /// The parts whose offers it took.
    pub lenders: Vec<Id>,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    /// Each file that uses it requires it.
    Required,
    Autoloaded,
    /// Loaded before any test file.
    Booted,
    /// A test file, with the name of its class or group.
    Tests(String),
}

/// A class or module that later parts may build on, and one of its methods.
#[derive(Clone)]
pub struct Offer {
    pub kind: String,
    pub constant: String,
    pub method: String,
}

#[derive(Clone)]
pub struct File {
    pub id: Id,
    pub path: String,
    pub present: bool,
    pub layout: usize,
    pub nodes: Vec<Node>,
}

/// A statement, or a line of data. One that is not present waits for an edit to add it.
#[derive(Clone)]
pub struct Node {
    pub id: Id,
    pub present: bool,
    /// Decides its comments and spacing; 0 is the plainest.
    pub layout: usize,
    /// The name of the test case that it defines.
    pub case: Option<String>,
    /// `if`, `else` and `end` are three clauses of one node.
    pub clauses: Vec<Clause>,
}

#[derive(Clone)]
pub struct Clause {
    pub line: Vec<Piece>,
    pub body: Vec<Node>,
}

#[derive(Clone)]
pub enum Piece {
    Text(String),
    Number(usize),
    Value(Value),
    /// The first is in effect.
    Choice(Vec<String>),
    Expected(Id),
    /// Where test cases are added.
    Cases,
}

/// An expression that gives an integer.
#[derive(Clone)]
pub enum Value {
    Number(i64),
    Call(Id, String),
    /// Ruby text with a `_` for each operand.
    Form(&'static str, Vec<Value>),
}

pub struct Test {
    pub id: Id,
    pub part: Id,
    pub file: String,
    pub name: String,
}

impl Project {
    pub fn new_id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn position(&self, part: Id) -> Option<usize> {
        self.parts.iter().position(|it| it.id == part)
    }

    pub fn library(&self) -> &[Part] {
        &self.parts[..self.parts.partition_point(|part| !part.is_tests())]
    }

    /// Visits the numbers and calls of every value.
    pub fn each_leaf(&mut self, mut visit: impl FnMut(&mut Value)) {
        for part in &mut self.parts {
            part.each_piece(|piece| {
                if let Piece::Value(value) = piece {
                    value.each_leaf(&mut visit);
                }
            });
        }
    }

    pub fn tests(&self) -> Vec<Test> {
        let separator = if self.framework == Framework::Minitest { "#test_" } else { " " };
        let mut tests = Vec::new();
        for part in self.parts.iter().filter(|part| part.files[0].present) {
            let Role::Tests(group) = &part.role else { continue };
            for node in part.nodes().into_iter().filter(|node| node.present) {
                let Some(case) = &node.case else { continue };
                let (file, name) = (part.files[0].path.clone(), format!("{group}{separator}{case}"));
                tests.push(Test { id: node.id, part: part.id, file, name });
            }
        }
        tests
    }
}

impl Part {
    pub fn is_tests(&self) -> bool {
        matches!(self.role, Role::Tests(_))
    }

    /// The nodes that are in its files, and those that could be added to them.
    pub fn nodes(&self) -> Vec<&Node> {
        let mut nodes: Vec<&Node> = self.files.iter().filter(|it| it.present).flat_map(|it| &it.nodes).collect();
        let mut next = 0;
        while let Some(&node) = nodes.get(next) {
            nodes.extend(node.clauses.iter().filter(|_| node.present).flat_map(|clause| &clause.body));
            next += 1;
        }
        nodes
    }

    /// The parts that it names.
    pub fn uses(&self) -> BTreeSet<Id> {
        let pieces = self.nodes().into_iter().filter(|node| node.present).flat_map(Node::pieces);
        let callees =
            pieces.flat_map(|piece| if let Piece::Value(value) = piece { value.callees() } else { Vec::new() });
        callees.chain(self.lenders.iter().copied()).collect()
    }

    /// Visits every node, present or not.
    pub fn each_node(&mut self, mut visit: impl FnMut(&mut Node)) {
        let mut waiting: Vec<&mut Node> = self.files.iter_mut().flat_map(|file| &mut file.nodes).collect();
        while let Some(node) = waiting.pop() {
            visit(node);
            waiting.extend(node.clauses.iter_mut().flat_map(|clause| &mut clause.body));
        }
    }

    pub fn each_piece(&mut self, mut visit: impl FnMut(&mut Piece)) {
        self.each_node(|node| node.pieces_mut().for_each(&mut visit));
    }

    /// The list that holds a node of this part, and its place there.
    pub fn siblings(&mut self, node: Id) -> (&mut Vec<Node>, usize) {
        let mut waiting: Vec<&mut Vec<Node>> = self.files.iter_mut().map(|file| &mut file.nodes).collect();
        loop {
            let list = waiting.pop().expect("the node is in this part");
            if let Some(place) = list.iter().position(|it| it.id == node) {
                return (list, place);
            }
            waiting.extend(list.iter_mut().flat_map(|it| &mut it.clauses).map(|clause| &mut clause.body));
        }
    }

    pub fn node(&mut self, node: Id) -> &mut Node {
        let (list, place) = self.siblings(node);
        &mut list[place]
    }
}

impl Node {
    /// Those of its own lines, without its bodies'.
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.clauses.iter().flat_map(|clause| &clause.line)
    }

    pub fn pieces_mut(&mut self) -> impl Iterator<Item = &mut Piece> {
        self.clauses.iter_mut().flat_map(|clause| &mut clause.line)
    }

    pub fn starts_with(&self, word: &str) -> bool {
        matches!(self.pieces().next(), Some(Piece::Text(text)) if text.starts_with(word))
    }

    pub fn is_class_or_module(&self) -> bool {
        self.clauses.len() == 2 && (self.starts_with("class ") || self.starts_with("module "))
    }
}

impl Value {
    fn callees(&self) -> Vec<Id> {
        match self {
            Value::Number(_) => Vec::new(),
            Value::Call(part, _) => vec![*part],
            Value::Form(_, operands) => operands.iter().flat_map(Value::callees).collect(),
        }
    }

    fn each_leaf(&mut self, visit: &mut impl FnMut(&mut Value)) {
        match self {
            Value::Form(_, operands) => operands.iter_mut().for_each(|operand| operand.each_leaf(visit)),
            leaf => visit(leaf),
        }
    }
}
