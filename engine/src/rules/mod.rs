//! One file a rule. Each is given every suspect, and says what follows from those that are its business.
//! `docs/selection.md` sums them up for users.
//!
//! Each hit belongs to a case, a group, a statement of a loading file, the filling of a cache, or the process. So lazy
//! and eager loading give the same map, and a change carries on through whatever ran it. Beyond what that page says:
//!
//! - A changed signature or visibility selects the users of the class whose code names the method.
//! - A new method selects who ran code that computes such names, and every user of the class if Ruby or a gem may call
//!   it, or the change does not. For an instance method, only those that may have an instance count.
//! - A class's declarations select who ran code that lists the `descendants` or `subclasses` of an ancestor or the
//!   `constants` of its namespace, and the users of a class that has it in a declaration: `field :boats, [BoatType]`.
//! - A statement that registers something selects the readers of the class-level state that it wrote to. One that acts
//!   on another class selects that class's users, also if it is only handed over: `Audit.install(Cart)`.
//! - A method that runs during a load and gains a write selects the users of the constant or class that it writes to,
//!   or the whole suite for a global or `ENV`.
//! - The load of a file may raise if a statement of it changes or uses something that did, or if it loses a `require`,
//!   mixin or superclass. For an autoloaded file that selects all who use it.
//! - A statement of a test file outside its groups selects who names the matcher or shared group that it defines, or
//!   the whole suite if it configures the framework or alters someone else's class.
//! - A factory selects who built one that has its name as a bare call, and who goes through all factories.
//! - A new file that no test names selects one test that loads the files beside it, unless only a `require` does. A
//!   file among the tests that no recorded test loads selects all unrecorded tests.
//! - A test file that defines most of its cases under a condition that did not hold in the recording is selected
//!   whenever its name shares a word with a changed source file's.
//! - The order of methods matters only if there is a `method_added`, or the class body calls them. Magic comments,
//!   heredocs and `__END__` data are code. A file's mode, and the line ends of one with a `#!` line, matter to the
//!   tests that execute it.
//! - A data file that no test read selects who names its path, gave its folder to a command or, unless it is an asset,
//!   asked about it. Comments in YAML select who read it, but not boot code or a class body that parsed it.
//! - A new helper that overrides one of Rails' selects all who rendered a view. A locale file in Ruby selects who
//!   looked up any key, and one that has stopped parsing selects the whole suite.
//! - A test that queries a view, calls a function or uses a table with a trigger counts as querying the tables and
//!   functions that their SQL names in the schema or under `db/`. A file of SQL there stands for the view of its name.

mod assets;
mod associations;
mod boot;
mod branches;
mod classes;
mod constants;
mod conventional;
mod cutoffs;
mod data;
mod definers;
mod drift;
mod due;
mod effects;
mod factories;
mod files;
mod fixtures;
mod gems;
mod instances;
mod kept;
mod keys;
mod leaks;
mod learnt;
mod links;
mod loading;
mod locales;
mod macros;
mod methods;
mod new_methods;
mod rake;
mod reflection;
mod requires;
mod roles;
mod routes;
mod ruby_files;
mod runners;
mod schema;
mod scopes;
mod statements;
mod steps;
mod templates;
mod test_cases;
mod test_code;
mod variables;
mod writes;

pub use requires::{newly_loaded, newly_used};

pub const ALL: &[crate::solver::Rule] = &[
    assets::rule,
    associations::rule,
    boot::rule,
    classes::rule,
    constants::rule,
    conventional::rule,
    cutoffs::rule,
    data::rule,
    drift::rule,
    due::rule,
    effects::rule,
    factories::rule,
    files::rule,
    fixtures::rule,
    gems::rule,
    instances::rule,
    kept::rule,
    leaks::rule,
    learnt::rule,
    links::rule,
    loading::rule,
    locales::rule,
    macros::rule,
    methods::rule,
    new_methods::rule,
    rake::rule,
    reflection::rule,
    requires::rule,
    routes::rule,
    ruby_files::rule,
    runners::rule,
    schema::rule,
    scopes::rule,
    statements::rule,
    steps::rule,
    templates::rule,
    test_cases::rule,
    test_code::rule,
    variables::rule,
    writes::rule,
];
