//! A change, in terms of the learnt edges.

use std::path::Path;

use super::edges::Used;
use crate::change::Change;
use crate::evidence::Findings;
use crate::selection::{Edit, How, SymbolReport};
use crate::{conventions, text};

/// One changed symbol or file.
pub struct Touch {
    pub subject: String,
    pub keys: Vec<u64>,
    /// The keys lead to those who ran or read it.
    pub is_direct: bool,
    /// The keys lead to all whom it can affect. A constant or a declaration carries further than they show.
    pub is_contained: bool,
}

impl Touch {
    fn new(subject: &str, used: &[Used<'_>], is_direct: bool, is_contained: bool) -> Self {
        Self { subject: subject.to_owned(), keys: used.iter().map(|it| it.key()).collect(), is_direct, is_contained }
    }
}

/// Empty for a change that is all comments.
pub fn touches(change: &Change, findings: &Findings) -> Vec<Touch> {
    let mut touches = Vec::new();
    for file in &findings.files {
        let path = file.path.as_str();
        let symbols = findings.symbols.iter().filter(|symbol| symbol.path == path);
        let is_code = conventions::is_ruby(path) && !conventions::is_schema(path) && !conventions::is_migration(path);
        let has_symbols = symbols.clone().next().is_some();
        if is_code {
            touches.extend(symbols.map(of_symbol));
        }
        if !is_code || file.how == How::File || (!has_symbols && file.how != How::Exact) {
            touches.push(of_file(path));
        }
        if change.file(path).is_some_and(|file| file.is_added_or_deleted()) {
            let folders = Path::new(path).ancestors().skip(1).filter_map(Path::to_str).map(Used::Folder);
            touches.push(Touch::new(path, &Vec::from_iter(folders.chain([Used::File(path)])), false, true));
        }
    }
    touches
}

fn of_symbol(symbol: &SymbolReport) -> Touch {
    let (path, subject) = (symbol.path.as_str(), symbol.name.as_str());
    let (own, file) = (Used::Symbol(path, subject), Used::File(path));
    let statement = subject.split_once(": ");
    let method = subject.split_once(['#', '.']).filter(|_| subject != path && !subject.contains(' '));
    let is_case = method.is_some_and(|(_, name)| name.starts_with("test_"))
        || statement.is_some_and(|(_, call)| conventions::CASES.contains(&call.split(' ').next().unwrap_or(call)));
    let is_test = conventions::is_test(path);
    match method {
        _ if is_test && is_case => Touch::new(subject, &[own], true, true),
        Some(_) if symbol.change == Edit::Modified => Touch::new(subject, &[own], true, true),
        // It may take over a call, or leave one to its ancestors.
        Some((owner, name)) => Touch::new(subject, &[file, Used::Name(name), Used::Name(owner)], false, true),
        None if is_test => Touch::new(subject, &[file], false, statement.is_some() || symbol.change == Edit::Added),
        None => {
            let name = Used::Name(statement.map_or(subject, |(owner, _)| owner));
            let route = conventions::is_routes(path).then_some(Used::AnyRoute);
            Touch::new(subject, &Vec::from_iter([file, Used::Load(path), name].into_iter().chain(route)), false, false)
        }
    }
}

fn of_file(path: &str) -> Touch {
    let also = if conventions::is_schema(path) || conventions::is_migration(path) {
        Some(Used::AnyTable)
    } else if conventions::is_locale(path) {
        Some(Used::AnyTranslation)
    } else if !conventions::fixture_sets(path).is_empty() {
        Some(Used::Table(text::stem(path)))
    } else {
        conventions::is_ruby(path).then_some(Used::Load(path))
    };
    let used: Vec<_> = also.into_iter().chain([Used::File(path)]).collect();
    Touch::new(path, &used, also.is_none(), also.is_none())
}
