//! What a file or a symbol is, which decides the rule that it goes to.

use impact_model::conventions::{self, FACTORY, RAKE_CALLS, REQUIRES, ROUTE_SETS, UNTRACEABLE_IN_ROUTES};
use impact_model::{NodeSet, SymbolKind, Topic, text};

use crate::cx::{Changed, Cx};
use crate::suspect::Suspect;
use crate::view::Code;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Route,
    Case,
    /// The file's own head: its magic comments and `__END__` data.
    File,
    Method,
    Statement,
}

pub fn role(code: Code<'_>) -> Role {
    match code.kind() {
        _ if is_route(code) => Role::Route,
        _ if conventions::is_case(code.symbol()) && (code.view.is_test() || conventions::in_tests(code.path())) => {
            Role::Case
        }
        SymbolKind::File => Role::File,
        kind if kind.is_method() => Role::Method,
        _ => Role::Statement,
    }
}

/// The edit that a suspect is, if it is one of a symbol with this role.
pub fn edit_of<'a>(cx: &'a Cx<'_>, suspect: &Suspect, wanted: Role) -> Option<Changed<'a>> {
    let Suspect::Edit(id) = suspect else { return None };
    Some(cx.edit(*id)).filter(|changed| role(changed.code) == wanted)
}

/// What a statement sets up, which decides who depends on it.
#[derive(PartialEq)]
pub enum Setup {
    Constant,
    Tests,
    Step,
    Factory,
    RakeTask,
    Boot,
    Other,
}

pub fn setup(code: Code<'_>) -> Setup {
    let is_factory = || code.outwards().any(|it| conventions::defines_factories(it.symbol()));
    match code.kind() {
        SymbolKind::Constant => Setup::Constant,
        _ if code.view.is_test() => Setup::Tests,
        _ if is_step_definition(code) => Setup::Step,
        _ if is_factory() && code.view.facts.has_probe("factories") => Setup::Factory,
        _ if conventions::is_rake(code.path()) && code.symbol().calls_one_of(RAKE_CALLS) => Setup::RakeTask,
        kind if kind != SymbolKind::Class && conventions::is_boot(code.path()) && code.view.is_loaded => Setup::Boot,
        _ => Setup::Other,
    }
}

/// The statement whose effects a suspect is, if it sets up this.
pub fn effects_of<'a>(cx: &'a Cx<'_>, suspect: &Suspect, wanted: &Setup) -> Option<Code<'a>> {
    let Suspect::Effects(place) = suspect else { return None };
    Some(cx.code(*place)).filter(|code| setup(*code) == *wanted)
}

/// One whose pattern is computed counts as any other glue.
pub fn is_step_definition(code: Code<'_>) -> bool {
    conventions::step_pattern(code.symbol()).is_some() && is_glue(code)
}

/// Whether Cucumber loads its file.
pub fn is_glue(code: Code<'_>) -> bool {
    !code.view.facts.scenarios_loading(code.path()).is_empty()
}

pub fn factory_around(code: Code<'_>) -> Option<Code<'_>> {
    code.outwards().find(|it| it.symbol().name == FACTORY)
}

pub fn is_require(code: Code<'_>) -> bool {
    code.symbol().calls_one_of(REQUIRES)
}

/// A statement in the `routes.draw` block or, in a file that it pulls in, anywhere.
pub fn is_route(code: Code<'_>) -> bool {
    let is_set = |outer: Code<'_>| outer.symbol().calls_one_of(ROUTE_SETS);
    conventions::is_routes(code.path())
        && matches!(code.kind(), SymbolKind::Statement | SymbolKind::Block | SymbolKind::Branch)
        && (code.ancestors().any(is_set) || (conventions::is_drawn_file(code.path()) && !is_set(code)))
        && code.owner().is_none()
        && !code.symbol().calls_one_of(UNTRACEABLE_IN_ROUTES)
}

/// The block, class or file that holds a symbol, past any conditions.
pub fn holder(code: Code<'_>) -> Code<'_> {
    code.ancestors().find(|outer| outer.kind() != SymbolKind::Branch).unwrap_or(code.view.at(0))
}

/// The statements around a symbol. A block that only they ran was run as its file loaded.
pub fn nodes_around(code: Code<'_>) -> NodeSet {
    code.ancestors().filter_map(Code::node).collect()
}

/// Whether a symbol runs as its own file loads. It does not in `included do`, a shared group or a callback.
pub fn runs_with_its_file(code: Code<'_>) -> bool {
    let holder = holder(code);
    holder.kind() != SymbolKind::Block
        || code.view.is_test()
        || !holder.ran().is_disjoint(&nodes_around(code))
        || (holder.counterpart().is_none() && runs_with_its_file(holder))
}

pub fn is_locale(cx: &Cx<'_>, path: &str) -> bool {
    let is_beside_another = || {
        let folder = text::folders(path).next().map_or(String::new(), |folder| format!("{folder}/"));
        let others = cx.facts.keys_under(Topic::LocaleFile, &folder);
        others.iter().any(|(other, _)| !other[folder.len()..].contains('/'))
    };
    !conventions::is_ruby(path)
        && (conventions::is_locale(path)
            || !cx.facts.lookup(Topic::LocaleFile, path).is_empty()
            || (conventions::is_yaml(path) && cx.facts.file(path).is_none() && is_beside_another()))
}

/// Each recorded fixture set, with a table that it fills.
pub fn fixture_tables<'a>(cx: &Cx<'a>) -> Vec<(&'a str, String)> {
    let pairs = cx.facts.keys_under(Topic::FixtureTable, "").into_iter().filter_map(|(pair, _)| pair.rsplit_once(' '));
    pairs.map(|(set, table)| (set, conventions::bare_table(table))).collect()
}

/// The fixture set that a file belongs to, with the tables that it fills: its own, and those of its many-to-many
/// associations. None if the file is not one of Active Record's fixtures.
pub fn fixtures_in<'a>(cx: &Cx<'_>, path: &'a str) -> Option<(&'a str, Vec<String>)> {
    let sets = conventions::fixture_sets(path);
    let (nearest, known) = (*sets.first()?, fixture_tables(cx));
    let Some(set) = sets.into_iter().find(|set| known.iter().any(|(own, _)| own == set)) else {
        let is_new = !known.is_empty() && cx.facts.file(path).is_none() && !conventions::is_file_fixture(path);
        return is_new.then(|| (nearest, vec![conventions::table_of_fixtures(nearest)]));
    };
    Some((set, known.into_iter().filter(|(own, _)| *own == set).map(|(_, table)| table).collect()))
}

/// The cases that load a fixture set. A new one is loaded by `fixtures :all`, which is whoever loads every other.
pub fn fixture_loaders(cx: &Cx<'_>, set: &str) -> NodeSet {
    let of_every_set = || {
        let sets = cx.facts.keys_under(Topic::Fixtures, "").into_iter();
        sets.fold(cx.facts.all_cases(), |all, (_, nodes)| all & cx.facts.set(nodes))
    };
    Some(cx.facts.lookup(Topic::Fixtures, set)).filter(|loaders| !loaders.is_empty()).unwrap_or_else(of_every_set)
}
