//! A fixture file matters to whoever queried a table that it fills. Even the order of rows can, so no edit is too small.

use super::roles;
use crate::cx::Cx;
use crate::findings::How;
use crate::reason::Reason;
use crate::step::{Steps, Trace};
use crate::suspect::{Aspect, Suspect};

pub fn rule(cx: &Cx<'_>, suspect: &Suspect, out: &mut Steps) {
    let path = match *suspect {
        Suspect::File(id, Aspect::Fixtures) => Some(cx.source(id).path()),
        // Its ERB refers to a suspect.
        Suspect::Statement(id, _) => cx.symbol(id).map(|code| code.path()),
        _ => None,
    };
    let Some((set, tables)) = path.and_then(|path| roles::fixtures_in(cx, path)) else { return };
    tables.into_iter().for_each(|table| out.suspect(Suspect::Table(table)));
    if let Suspect::File(id, _) = *suspect {
        out.suspect(Suspect::File(id, Aspect::Read));
        out.one_of(roles::fixture_loaders(cx, set), Reason::ShowsFixturesLoad(set.to_owned()));
        out.traced(id, [Trace::always(How::Exact, None)]);
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::Project;

    #[test]
    fn a_fixture_reaches_who_queried_the_table_that_the_recording_gives_it() {
        let project = Project::new(
            "--- test/fixtures/admin/users.yml
            ann: {age: 1}
            --- recorded
            process -> fixture_table admin/users staff
            staff -> fixtures admin/users | table staff
            users -> fixtures admin/users | table users",
        );
        assert_eq!(project.edit("test/fixtures/admin/users.yml", "1", "2").selected(), "staff");
    }
}
