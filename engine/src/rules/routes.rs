//! Routes. The recorder counts each use of a route as running the line that drew it.

use impact_model::conventions::{
    self, ACTION_OPTIONS, ALL_ROUTES, PATH_OPTIONS, PATHLESS_ROUTES, RESOURCES, ROUTE_ALIAS, ROUTE_CONCERN,
    ROUTE_CONCERN_USE, ROUTE_SCOPE, ROUTE_VERBS, route_segments,
};
use impact_model::{Argument, CaseId, Edit, NodeSet, Topic, cases_of, reference, text};

use super::roles::{self, Role};
use crate::cx::{Changed, Cx};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Wider};
use crate::suspect::{Force, Suspect};
use crate::view::Code;

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    if let Some(changed) = roles::edit_of(cx, suspect, Role::Route) {
        edited(cx, changed, out);
    } else if let Some(changed) = roles::edit_of(cx, suspect, Role::Method) {
        contract_tests(cx, changed.code, out);
    } else if let Suspect::Statement(id, Force::Computed) = suspect {
        match cx.symbol(*id).filter(|code| roles::is_route(*code)) {
            Some(route) if cx.facts.has_probe("routes") => users(route, out),
            Some(_) => out.note(Note::Unavailable("routes")),
            None => {}
        }
    }
}

fn edited(cx: &Cx<'_>, changed: Changed<'_>, out: &mut Steps) {
    if !cx.facts.has_probe("routes") {
        out.note(Note::Unavailable("routes"));
        return out.unsure(Reason::RoutesNotRecorded, Wider::Suite);
    }
    let (latest, symbol) = (changed.latest, changed.latest.symbol());
    users(changed.code, out);
    out.touch(cx.facts.lookup(Topic::Endpoint, ALL_ROUTES), Signal::Reads, Reason::ListsRoutes);
    out.note(Note::Endpoint(Vec::from_iter([symbol.name.as_str()].into_iter().chain(symbol.literal())).join(" ")));
    [changed.code, latest].into_iter().for_each(|route| named_by_unrecorded_tests(cx, route, out));
    if changed.head && changed.edit != Edit::Removed {
        let within = latest.inwards().take(if changed.edit == Edit::Modified { usize::MAX } else { 1 });
        within.for_each(|route| taken_over(cx, route, out));
    }
    // Rails may draw the routes only when one is first used, and any of them may raise then.
    out.one_of(cases_of(&cx.facts.lookup(Topic::PathSegment, "")), Reason::ShowsItLoads(latest.path().to_owned()));
}

fn has_word(route: Code<'_>, words: &[&str]) -> bool {
    route.symbol().head.refs.iter().any(|(_, word)| words.contains(&word))
}

/// Reaches the users of the routes that a statement drew.
fn users(route: Code<'_>, out: &mut Steps) {
    // A concern's routes are drawn by its own lines, wherever they are asked for.
    let concerns =
        route.view.all().filter(|it| it.symbol().name == ROUTE_CONCERN && has_word(route, &[ROUTE_CONCERN_USE]));
    let drawing = std::iter::once(route).chain(concerns).flat_map(Code::inwards);
    // Drawing the routes at boot also runs these lines, which is no use of them.
    out.touch(drawing.fold(NodeSet::new(), |all, it| all | it.ran()), Signal::Reads, Reason::UsesRoute(route.name()));
}

/// A new or altered route may match paths, and generate links, that went elsewhere before.
fn taken_over(cx: &Cx<'_>, route: Code<'_>, out: &mut Steps) {
    let is_resource = route.symbol().calls_one_of(RESOURCES);
    if !is_resource && !route.symbol().calls_one_of(ROUTE_VERBS) {
        return;
    }
    let mut asking = cx.facts.lookup(Topic::PathSegment, "");
    for drawn in route.outwards().filter(|it| !it.symbol().calls_one_of(PATHLESS_ROUTES)) {
        let (symbol, is_own_resource) = (drawn.symbol(), is_resource && drawn.index == route.index);
        let names_several = is_own_resource && symbol.arguments.len() > 1 && !has_word(route, ACTION_OPTIONS);
        let is_option = symbol.name == ROUTE_SCOPE && matches!(symbol.arguments.first(), Some(Argument::Symbol(_)));
        if has_word(drawn, PATH_OPTIONS) || names_several || is_option {
            continue;
        }
        for segment in symbol.literal().into_iter().flat_map(route_segments) {
            asking &= cx.facts.lookup(Topic::PathSegment, segment);
        }
        // Below a shallow resource, the outer segments may not be part of the path.
        if is_own_resource {
            break;
        }
    }
    out.touch(asking, Signal::Names, Reason::RequestsPathOf(route.name()));

    let mut linking = cx.facts.lookup_any(Topic::Endpoint, route.symbol().words(reference::NAME));
    if let Some(name) = route.symbol().literal().filter(|_| is_resource) {
        linking |= cx.facts.under(Topic::Endpoint, &format!("{name}#"));
    }
    out.touch(linking, Signal::Names, Reason::LinksToActionOf(route.name()));
}

fn named_by_unrecorded_tests(cx: &Cx<'_>, route: Code<'_>, out: &mut Steps) {
    let Some(path) = route.symbol().literal() else { return };
    let aliases = route.symbol().words(reference::NAME).filter(|_| has_word(route, &[ROUTE_ALIAS]));
    for name in route_segments(path).chain(aliases) {
        for word in conventions::route_helpers(name).chain([name.to_owned()]) {
            let naming = cx.facts.in_unrecorded_tests(&cx.facts.lookup(Topic::Name, &word));
            out.word(&word);
            out.touch(naming, Signal::Static, Reason::Names(word));
        }
    }
}

/// The contract tests that ask for a changed action, even if they stop short of running it.
fn contract_tests(cx: &Cx<'_>, action: Code<'_>, out: &mut Steps) {
    let Some(controller) = conventions::controller_name(action.path()) else { return };
    let endpoint = format!("{controller}#{}", action.symbol().name);
    let using = cases_of(&cx.facts.lookup(Topic::Endpoint, &endpoint));
    let is_contract = |number: &u32| {
        let path = &cx.facts.entry(cx.facts.case(CaseId(*number)).file).path;
        cx.settings.is_contract_test(path)
            && conventions::subject_of_test(path).starts_with(text::file_name(controller))
    };
    out.touch(using.iter().filter(is_contract).collect(), Signal::Convention, Reason::TestsEndpoint(endpoint.clone()));
    if !using.is_empty() {
        out.note(Note::Endpoint(endpoint));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_route_reaches_its_users_and_a_new_one_the_paths_that_it_may_take() {
        let project = Project::new(
            r#"--- config/routes.rb
            Rails.application.routes.draw do
              get "carts", to: "carts#index"
              get ":page", to: "pages#show"
            end
            --- recorded
            carts -> routes.rb: get "carts" | path_segment | path_segment carts
            about -> routes.rb: get ":page" | path_segment | path_segment about"#,
        );
        assert_eq!(project.edit("config/routes.rb", "#index", "#list").selected(), "carts");
        assert_eq!(project.edit("config/routes.rb", "do\n", "do\nget 'about'\n").selected(), "about");
    }
}
