//! A template matters to whoever rendered it, or looked for one of its name.

use impact_model::{Topic, conventions, text};

use super::branches;
use crate::cx::{Cx, SourceId};
use crate::findings::{How, SymbolReport};
use crate::reason::Reason;
use crate::signal::Signal;
use crate::step::{Note, Steps, Trace};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    match *suspect {
        Suspect::File(id, Aspect::Template) => {
            let (file, rendered) = (&cx.source(id).file, Suspect::File(id, Aspect::Rendered));
            out.note(Note::Symbol(SymbolReport {
                name: file.path.clone(),
                path: file.path.clone(),
                change: file.edit(),
            }));
            out.word(conventions::template_word(&file.path));
            out.suspect(rendered.clone());
            out.otherwise(rendered.clone(), Suspect::File(id, Aspect::Convention));
            let by_name = Trace::if_reached(suspect.clone(), How::Convention, Reason::NotRendered);
            out.traced(
                id,
                [
                    Trace::if_reached(rendered, How::Exact, None),
                    by_name,
                    Trace::always(How::Unresolved, Reason::NotRendered),
                ],
            );
        }
        Suspect::File(id, Aspect::Rendered) => renderers(cx, id, out),
        _ => {}
    }
}

fn renderers(cx: &Cx<'_>, id: SourceId, out: &mut Steps) {
    let (file, path) = (&cx.source(id).file, cx.source(id).path());
    out.suspect(Suspect::File(id, Aspect::Read));
    if let Some(recorded) = cx.recorded_at(path) {
        let spared = branches::passers_through_template(cx, id).unwrap_or_default();
        return out.reach(recorded.ran_anything() - spared, Signal::Runs, Reason::Renders(path.to_owned()));
    }
    // A new variant, format or locale may be chosen in place of what was rendered.
    let Some(name) = conventions::view_name(path).filter(|_| file.old.is_none() || cx.facts.file(path).is_none())
    else {
        return;
    };
    if !cx.facts.has_probe("templates") {
        out.note(Note::Unavailable("templates"));
    }
    out.reach(cx.facts.lookup(Topic::Template, &name), Signal::Names, Reason::LooksForTemplate(name));
    let same_name = &path[..path.len() - text::file_name(path).len() + text::stem(path).len()];
    for (sibling, entry) in cx.facts.files_under(&format!("{same_name}.")) {
        out.reach(cx.recorded(sibling).ran_anything(), Signal::Names, Reason::Renders(entry.path.clone()));
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_template_reaches_who_rendered_it_and_a_new_one_who_looked_for_it() {
        let project = Project::new(
            "--- app/views/carts/show.html.erb
            Cart
            --- recorded
            show -> app/views/carts/show.html.erb
            index -> template carts/index",
        );
        assert_eq!(project.edit("app/views/carts/show.html.erb", "Cart", "Basket").selected(), "show");
        assert_eq!(project.edit("app/views/carts/index.html.erb", "", "Carts").selected(), "index");
    }
}
