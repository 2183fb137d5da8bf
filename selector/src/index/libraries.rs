//! What only the project's text can add to a recording: what its lines ask of libraries, and what its SQL defines.

use std::collections::BTreeMap;

use impact_map_format::{MapData, Node, NodeSet, Topic, cases_of};

use crate::change::{as_text, read_file};
use crate::conventions;
use crate::git::{EntryKind, Repo};

fn text_of(repo: &Repo, path: &str) -> Vec<u8> {
    read_file(repo, path, EntryKind::File).and_then(as_text).unwrap_or_default()
}

/// Adds to each key of [`Topic::Asked`] what its line called. A line whose every test read a file keeps none.
pub fn name_the_asked(repo: &Repo, data: &mut MapData) {
    let mut by_site: BTreeMap<String, Vec<(String, NodeSet)>> = BTreeMap::new();
    for ((_, key), nodes) in data.keys.extract_if(.., |(topic, _), _| *topic == Topic::Asked) {
        let Some((file, site)) = key.split_once('\n') else { continue };
        by_site.entry(site.to_owned()).or_default().push((file.to_owned(), nodes));
    }
    for (site, mut files) in by_site {
        let Some((path, Ok(line))) = site.rsplit_once(':').map(|(path, line)| (path, line.parse())) else { continue };
        let Some(code) = data.file_index(path).map(|at| &data.files[at]).filter(|it| !it.ran.is_empty()) else {
            continue;
        };
        let runners = cases_of(&code.ran[code.outline.at_line(line)[0]]);
        let readers = files.iter().fold(NodeSet::new(), |all, (_, nodes)| all | nodes);
        files.retain(|(file, _)| {
            data.file_index(file).is_some() && !data.keys.contains_key(&(Topic::Again, file.clone()))
        });
        if files.is_empty() || (runners.len() > 1 && runners.is_subset(&readers)) {
            continue;
        }
        let receivers =
            conventions::is_ruby(path).then(|| impact_syntax::caches::receivers(&text_of(repo, path), line));
        // With no words, the users are those who ran the same code.
        let calls = Vec::from_iter(receivers.into_iter().flatten().map(|words| words.join(" ")).chain([String::new()]));
        for (file, nodes) in files {
            calls.iter().for_each(|words| data.add(Topic::Asked, &format!("{file}\n{site}\n{words}"), &nodes));
        }
    }
}

/// Puts the symbol of its line in the place of each key of [`Topic::ReadBy`].
pub fn place_the_readers(data: &mut MapData) {
    let keys = data.keys.extract_if(.., |(topic, _), _| *topic == Topic::ReadBy);
    for key in Vec::from_iter(keys.map(|((_, key), _)| key)) {
        let place = || {
            let (file, (path, line)) =
                key.split_once('\n').and_then(|(file, site)| Some((file, site.rsplit_once(':')?)))?;
            let code = Some(&data.files[data.file_index(path)?]).filter(|it| !it.ran.is_empty())?;
            Some((file, code.entry.symbol_id(code.outline.at_line(line.parse().ok()?)[0])))
        };
        place().into_iter().for_each(|(file, symbol)| data.add_node(Topic::ReadBy, file, Node::Symbol(symbol)));
    }
}

/// Whoever queries a view, or sets off a trigger, uses all that its SQL names.
pub fn follow_sql(repo: &Repo, data: &mut MapData) {
    let paths = data.files.iter().map(|file| &file.entry.path);
    let paths = paths.filter(|path| conventions::is_schema(path) || conventions::sql_object(path).is_some());
    let uses: Vec<_> = paths.flat_map(|path| impact_syntax::schema::uses(path, &text_of(repo, path))).collect();
    let is_real =
        |name: &str| data.keys.contains_key(&(Topic::Table, name.to_owned())) || uses.iter().any(|it| it.0 == name);
    let tables: Vec<_> =
        data.classes.iter().filter_map(|it| it.table.as_deref().map(conventions::bare_table)).collect();
    let uses: Vec<_> = uses.iter().filter(|(_, used)| is_real(used) || tables.contains(used)).collect();
    loop {
        let users =
            |data: &MapData, name: &String| data.keys.get(&(Topic::Table, name.clone())).cloned().unwrap_or_default();
        let mut has_grown = false;
        for (user, used) in &uses {
            let more = users(data, user) - users(data, used);
            has_grown |= !more.is_empty();
            data.add(Topic::Table, used, &more);
        }
        if !has_grown {
            return;
        }
    }
}
