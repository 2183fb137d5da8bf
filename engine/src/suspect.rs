//! What may now behave differently.

use impact_model::{ScopeId, SymbolId};

use crate::cx::{EditId, SourceId};
use crate::signal::Signal;
use crate::view::Place;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Suspect {
    /// Where the solver starts.
    Change,
    /// A changed file, seen in one way.
    File(SourceId, Aspect),
    /// A symbol that was added, removed or edited.
    Edit(EditId),
    /// A table whose definition changed.
    Schema(String),
    /// A translation whose text changed.
    Translation(String),
    /// An environment variable that is not as it was recorded.
    Variable(String),
    /// A statement that, as its file loaded, ran or named a suspect.
    Statement(SymbolId, Force),
    /// A group's set-up, the filling of a cache, or the process, which ran or named a suspect.
    Scope(ScopeId, Force, Signal),
    /// The block or class body around a statement that differs.
    Surroundings(Place),
    /// All that a statement sets up.
    Effects(Place),
    /// What a statement does that the recording cannot have seen, since it was not there in this form.
    NewEffects(Place),
    /// The cases that a statement of a test file defines or prepares.
    TestCode(Place, Force),
    /// A constant's value, by its full name.
    Constant(String),
    /// A constant or class that was not there.
    NewConstant(String),
    /// How a class and its instances behave.
    Class(String),
    /// How its instances behave, where the class itself does as it did.
    Instances(String),
    /// What a class's body declares.
    Declarations(String),
    /// A table's rows.
    Table(String),
    /// Anything in a recorded file.
    Contents(String),
    /// Whether a file loads at all.
    Loading(String),
    /// Whether a statement of a file, which parses, raises as it runs.
    Raising(String),
    /// Whatever goes by a name. It leads to code that is newer than the map.
    Word(String),
    /// What a call of some code does. It leads to code that is newer than the map, too.
    Call(Place),
    /// Code that has come to refer to a suspect since the recording.
    Drifted(Drifted),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Drifted {
    /// By its place in the drift.
    Since(usize),
    /// The map has its present text, and older footprints.
    Within(SymbolId),
}

/// The ways in which a changed file can matter. They are apart so that each can be asked whether it led to a test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    /// In any way. It leads to the one kind, of those that follow, that the file is of.
    Any,
    Code,
    Data,
    Fixtures,
    Link,
    Locale,
    Lock,
    Migration,
    Schema,
    Template,
    /// Its symbols that differ.
    Symbols,
    /// To those who read it, asked about it or listed its folder.
    Read,
    /// To those who rendered it or looked for it.
    Rendered,
    /// To code that has its name, though nobody was seen to read it.
    Named,
    /// To a browser.
    Asset,
    /// To any one test that loads it.
    Loads,
    /// To the tests that are named after it.
    Convention,
    /// To the tests that the settings tie to it.
    Ties,
    /// To tests that it is likely to concern, though nothing shows that it can break them.
    Likely,
}

/// How far an effect carries from code that ran outside any test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Force {
    /// The code computed something from the suspect, so all that it set up may differ.
    Computed,
    /// It named or touched the suspect but may not keep a result, so only constants, caches and groups carry on
    /// from it. Boot code that merely names a class does not put every test in doubt.
    Touched,
}
