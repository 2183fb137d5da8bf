//! Routes. The recorder counts each use of a route as running the line that drew it.

use impact_map_format::{Argument, CaseId, NodeSet, SymbolKind, Topic, cases_of};

use super::ruby::Changed;
use super::{Reach, Trail, View, Walk};
use crate::selection::Edit;
use crate::symbols::reference;
use crate::weights::Signal;
use crate::{Result, conventions, text};

/// The endpoint that the recorder notes for code which goes through all routes.
const ALL_ROUTES: &str = "*";
/// Calls that shape routes which are drawn elsewhere, or that no request or link is tied to.
const UNTRACEABLE: [&str; 6] = ["default_url_options", "direct", "resolve", "draw", "=", "instance_eval"];

/// The `routes.draw` block or, in a file that it pulls in, the file.
fn is_route(view: &View<'_>, index: usize) -> bool {
    let symbol = view.symbol(index);
    let is_drawn = |outer: usize| matches!(view.symbol(outer).name.as_str(), "draw" | "append" | "prepend");
    let is_inside =
        view.outline.ancestors(index).any(is_drawn) || (!view.path.ends_with("routes.rb") && !is_drawn(index));
    let is_plain = matches!(symbol.kind, SymbolKind::Statement | SymbolKind::Block | SymbolKind::Branch);
    is_inside && is_plain && view.owner(index).is_none() && !UNTRACEABLE.contains(&symbol.name.as_str())
}

/// The fixed segments of a path as a route spells it, leaving out optional parts.
fn segments(path: &str) -> Vec<&str> {
    let required = path.split('(').next().unwrap_or(path);
    required
        .split(['/', '.'])
        .filter(|part| {
            !part.is_empty() && !part.contains([':', '*']) && !part.bytes().all(|byte| byte.is_ascii_digit())
        })
        .collect()
}

impl Walk<'_> {
    /// Says whether the symbol is a route, and so has been dealt with.
    pub fn route(
        &mut self,
        changed: &Changed<'_, '_>,
        (now, latest): (&View<'_>, usize),
        trail: Trail,
    ) -> Result<bool> {
        if !is_route(changed.view, changed.index) {
            return Ok(false);
        }
        if !self.routes_within(changed.view, changed.index, trail)? {
            self.whole_suite(trail, "which tests use which routes was not recorded");
            return Ok(true);
        }
        self.reach_key((Topic::Endpoint, ALL_ROUTES), Signal::Reads, Reach::Weak, "lists the routes".into(), trail)?;
        let symbol = now.symbol(latest);
        let endpoint =
            symbol.arguments.first().and_then(Argument::literal).map_or(String::new(), |path| format!(" {path}"));
        self.findings.endpoints.insert(format!("{}{endpoint}", symbol.name));
        for (view, index) in [(changed.view, changed.index), (now, latest)] {
            self.named_by_unrecorded_tests(view, index, trail)?;
        }
        if changed.edit != Edit::Removed && changed.head {
            for inner in now.outline.subtree(latest).filter(|inner| *inner == latest || changed.edit == Edit::Modified)
            {
                self.taken_over(now, inner, trail)?;
            }
        }
        Ok(true)
    }

    /// Reaches the users of the routes that a statement drew. Says whether they are known.
    pub fn routes_within(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<bool> {
        if !is_route(view, index) || !self.has_signal("routes") {
            return Ok(false);
        }
        let mut users = NodeSet::new();
        for inner in view.outline.subtree(index) {
            users |= view.ran(inner)?;
        }
        // A concern's routes are drawn by its own lines, wherever they are asked for.
        let symbol = view.symbol(index);
        if symbol.name == "concerns" || symbol.head.refs.iter().any(|(_, word)| word == "concerns") {
            for concern in (0..view.outline.symbols.len()).filter(|at| view.symbol(*at).name == "concern") {
                for inner in view.outline.subtree(concern) {
                    users |= view.ran(inner)?;
                }
            }
        }
        // Drawing the routes at boot also runs these lines, which is no use of them.
        self.reach(&users, Signal::Reads, Reach::Weak, format!("requests or links to {}", view.display(index)), trail);
        Ok(true)
    }

    /// A new or altered route may match paths, and generate links, that went elsewhere before.
    fn taken_over(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let symbol = view.symbol(index);
        let is_resource = symbol.name.starts_with("resource");
        if !is_resource
            && !matches!(
                symbol.name.as_str(),
                "get" | "post" | "put" | "patch" | "delete" | "match" | "root" | "mount" | "options" | "concerns"
            )
        {
            return Ok(());
        }
        let words: Vec<&str> = symbol.words(reference::NAME).collect();
        let around = std::iter::once(index).chain(view.outline.ancestors(index)).map(|at| view.symbol(at));
        let mut asking = self.map.lookup(Topic::PathSegment, "")?;
        for drawn in around.filter(|it| {
            !matches!(
                it.name.as_str(),
                "concern" | "concerns" | "controller" | "constraints" | "defaults" | "authenticate"
            )
        }) {
            let has_own_path = drawn.head.refs.iter().any(|(_, word)| matches!(word, "path" | "shallow" | "module"));
            let is_single = drawn.arguments.get(1).is_none_or(|_| {
                !drawn.name.starts_with("resource")
                    || !std::ptr::eq(drawn, symbol)
                    || words.iter().any(|word| ["only", "except"].contains(word))
            });
            let is_option = drawn.name == "scope" && matches!(drawn.arguments.first(), Some(Argument::Symbol(_)))
                || drawn.name == "root";
            if let Some(path) =
                drawn.arguments.first().and_then(Argument::literal).filter(|_| !has_own_path && is_single && !is_option)
            {
                for segment in segments(path) {
                    asking &= self.map.lookup(Topic::PathSegment, segment)?;
                }
            }
            // Below a shallow resource, the outer segments may not be part of the path.
            if is_resource && std::ptr::eq(drawn, symbol) && !has_own_path && is_single {
                break;
            }
        }
        self.reach(
            &asking,
            Signal::Names,
            Reach::Weak,
            format!("requests a path that {} may match", view.display(index)),
            trail,
        );

        let mut linking = NodeSet::new();
        for word in &words {
            linking |= self.map.lookup(Topic::Endpoint, word)?;
        }
        if let Some(name) = symbol.arguments.first().and_then(Argument::literal).filter(|_| is_resource) {
            linking |= self.under(Topic::Endpoint, &format!("{name}#"))?;
        }
        self.reach(
            &linking,
            Signal::Names,
            Reach::Weak,
            format!("links to an action of {}", view.display(index)),
            trail,
        );
        Ok(())
    }

    fn named_by_unrecorded_tests(&mut self, view: &View<'_>, index: usize, trail: Trail) -> Result<()> {
        let Some(path) = view.symbol(index).arguments.first().and_then(Argument::literal) else { return Ok(()) };
        let words: Vec<&str> = view.symbol(index).words(reference::NAME).collect();
        let aliases = words.iter().copied().filter(|_| words.contains(&"as"));
        for name in segments(path).into_iter().chain(aliases) {
            for stem in [name, name.strip_suffix('s').unwrap_or(name)] {
                let helpers = ["", "new_", "edit_"]
                    .iter()
                    .flat_map(|action| ["path", "url"].map(|kind| format!("{action}{stem}_{kind}")));
                for word in helpers.chain([name.to_owned()]) {
                    let naming = self.in_unrecorded_tests(&self.map.lookup(Topic::Name, &word)?)?;
                    for (test, at) in &self.symbols_in(&naming)? {
                        let trail = self.via(trail, format!("{} names {word}", test.display(*at)));
                        self.test_statement(test, *at, Reach::Weak, trail)?;
                    }
                    self.touched.insert(word);
                }
            }
        }
        Ok(())
    }

    /// The contract tests that ask for a changed action, even if they stop short of running it.
    pub fn at_endpoint(&mut self, view: &View<'_>, action: &str, trail: Trail) -> Result<()> {
        let Some(controller) = conventions::controller_name(view.path) else { return Ok(()) };
        let endpoint = format!("{controller}#{action}");
        let using = cases_of(&self.map.lookup(Topic::Endpoint, &endpoint)?);
        let mut contracts = NodeSet::new();
        for number in &using {
            let path = &self.map.file(self.map.case(CaseId(number))?.file)?.path;
            if self.project.config.is_contract_test(path)
                && conventions::subject_of_test(path).starts_with(text::file_name(controller))
            {
                contracts.insert(number);
            }
        }
        self.reach(&contracts, Signal::Convention, Reach::Weak, format!("tests the endpoint {endpoint}"), trail);
        self.findings.endpoints.extend((!using.is_empty()).then_some(endpoint));
        Ok(())
    }
}
