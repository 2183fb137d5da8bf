//! Where an expression would keep a value: `@all`, `CACHE[key]`, `self.class.table`.

use impact_model::conventions::{CLASS_ATTRIBUTE_MACROS, reflected_variables};

use super::locals::Locals;
use super::tree::{Node, Tree};

/// When a site's value is shared between tests, and when it is computed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A block that is handed to what may be a library, which may keep its result.
    Handed,
    /// `@x = ...`, which matters only on a class or module.
    Write,
    /// `@x ||= ...`, which computes only while this instance variable is not set.
    Guarded(String),
    /// `@cache[key] ||= ...`, which may compute at any time.
    Keyed,
    /// A class variable, global, constant or cache store, whoever runs the line.
    Global,
    /// Code that was not understood, whose methods and blocks may do any of that.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Root {
    InstanceVariable,
    /// A class variable, a global, or an attribute that Rails keeps on the class.
    SharedVariable,
    /// Also `self.class`.
    Constant,
    /// A method of `self`.
    Accessor,
    Local,
    /// A local variable that a closure keeps alive.
    Captured,
}

/// How far from its root a place is.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reach {
    Whole,
    Element,
    Attribute,
}

#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub root: Root,
    pub name: &'a str,
    pub reach: Reach,
    /// The first method that is called on the root, if any.
    attribute: &'a str,
}

impl Place<'_> {
    pub fn at_least(self, reach: Reach) -> Self {
        if self.reach < reach { Self { reach, ..self } } else { self }
    }

    /// Whether a store in this place may change what is found in the other. `loaded?` is taken to read `@loaded`.
    pub fn overlaps(self, asked: Self) -> bool {
        let is_alike = |one: &str, other: &str| one.trim_matches(['@', '?']) == other.trim_matches(['@', '?']);
        let is_reflected = asked.name.ends_with("_variable") && self.root == asked.root;
        self.root != Root::Local
            && asked.root != Root::Local
            && (is_reflected || is_alike(self.name, asked.name))
            && (self.attribute.is_empty() || is_alike(self.attribute, asked.attribute))
    }

    /// The kind of a site that computes a value for it only if it has none.
    pub fn lazy_kind(self) -> Kind {
        match self.root {
            // Ruby is asked for the variable by name, and the source may be in any encoding.
            Root::InstanceVariable if self.reach == Reach::Whole && self.name.is_ascii() && self.name != "?" => {
                Kind::Guarded(self.name.to_owned())
            }
            Root::InstanceVariable | Root::Accessor | Root::Local => Kind::Keyed,
            Root::SharedVariable | Root::Constant | Root::Captured => Kind::Global,
        }
    }
}

/// What one file says about its names.
pub struct Places<'a> {
    pub locals: Locals<'a>,
    class_attributes: Vec<&'a str>,
}

impl<'a> Places<'a> {
    pub fn new(tree: &'a Tree<'a>) -> Self {
        let declares = |call: &Node<'a>| {
            let method = call.method();
            !method.is_empty() && CLASS_ATTRIBUTE_MACROS.iter().any(|start| method.starts_with(start))
        };
        let class_attributes = tree.nodes().filter(declares).flat_map(Node::names_given).collect();
        Self { locals: Locals::new(tree.nodes()), class_attributes }
    }

    pub fn of(&self, mut node: Node<'a>) -> Option<Place<'a>> {
        let (mut reach, mut attribute) = (Reach::Whole, "");
        let (root, name) = loop {
            node = node.bare();
            match node.kind() {
                "assignment" | "operator_assignment" => node = node.field("left")?,
                "element_reference" => {
                    reach = if reach == Reach::Whole { Reach::Element } else { reach };
                    node = node.field("object")?;
                }
                "call" => {
                    if let Some(place) = self.reflected(node) {
                        return Some(place.at_least(reach));
                    }
                    match other_receiver(node) {
                        Some(receiver) => (attribute, node, reach) = (node.method(), receiver, Reach::Attribute),
                        None => break self.accessor(node.method()),
                    }
                }
                "identifier" if !self.locals.is_local(node) => break self.accessor(node.text()),
                "identifier" if self.locals.is_held_by_closure(node) => break (Root::Captured, node.text()),
                "identifier" => break (Root::Local, node.text()),
                "self" => break (Root::Accessor, "self"),
                "instance_variable" => break (Root::InstanceVariable, node.text()),
                // `$1` and `$?` are Ruby's.
                "global_variable" if !node.text().contains(char::is_alphabetic) => return None,
                "class_variable" | "global_variable" => break (Root::SharedVariable, node.text()),
                "constant" => break (Root::Constant, node.text()),
                "scope_resolution" => break (Root::Constant, node.field("name")?.text()),
                _ => return None,
            }
        };
        Some(Place { root, name, reach, attribute })
    }

    /// `instance_variable_get(name)` and its like, for which all variables of a kind are one collection.
    pub fn reflected(&self, call: Node<'a>) -> Option<Place<'a>> {
        let name = reflected_variables(call.method())?;
        let is_on_class = || call.receiver_name().starts_with(char::is_uppercase) || call.receiver_name() == "class";
        let is_own = name == "instance_variable" && !is_on_class();
        Some(Place {
            root: if is_own { Root::InstanceVariable } else { Root::SharedVariable },
            name,
            reach: Reach::Element,
            attribute: "",
        })
    }

    fn accessor(&self, name: &'a str) -> (Root, &'a str) {
        match name {
            "class" | "singleton_class" => (Root::Constant, name),
            _ if self.class_attributes.contains(&name) => (Root::SharedVariable, name),
            _ => (Root::Accessor, name),
        }
    }

    /// The name of the method, if this calls one of `self`.
    pub fn own_call(&self, node: Node<'a>) -> Option<&'a str> {
        match node.kind() {
            "yield" | "super" => Some(node.kind()),
            "call" if other_receiver(node).is_none() => Some(node.method()),
            "identifier" if node.role() != "method" && !self.locals.is_local(node) => Some(node.text()),
            _ => None,
        }
    }
}

fn other_receiver(call: Node<'_>) -> Option<Node<'_>> {
    call.field("receiver").filter(|receiver| receiver.bare().kind() != "self")
}
