//! One file a rule. Each is given every suspect, and says what follows from those that are its business.
//! `docs/selection.md` has them all in two tables.

mod assets;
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
mod templates;
mod test_cases;
mod test_code;
mod variables;
mod writes;

pub use requires::{newly_loaded, newly_used};

pub const ALL: &[crate::solver::Rule] = &[
    assets::rule,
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
    templates::rule,
    test_cases::rule,
    test_code::rule,
    variables::rule,
    writes::rule,
];
